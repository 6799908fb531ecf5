package surface

// SystemRoots is a guest's bundle of certificate authorities.
const SystemRoots = "/etc/ssl/certs/ca-certificates.crt"

// RootVariables lead programs that bring their own roots to SystemRoots.
var RootVariables = []string{"NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}
