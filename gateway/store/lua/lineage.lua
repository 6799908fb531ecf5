-- Returns the lineage of the server that holds the key.
return lineage()
