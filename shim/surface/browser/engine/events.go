package engine

// Events is told what a browser does by itself. Its methods never block and
// never call the engine, so a connection's read loop may call them. They bound
// what they keep, and ignore repeats. Report an event before returning from the
// call that caused it, where the protocol allows. tab is a top-level tab's id,
// also for what happens in its frames.
type Events interface {
	TabOpened(tab string)
	TabClosed(tab string)
	// Crashed says that the tab's process died. The caller replaces the tab.
	Crashed(tab string)
	// DialogOpened ends the context of every call that the dialog would block. The
	// engine leaves it open until Tab.Answer, except that it accepts a
	// beforeunload prompt itself and does not report it.
	DialogOpened(tab string, dialog Dialog)
	// DialogClosed is for a dialog that closed other than by Tab.Answer.
	DialogClosed(tab string)
	// Logged is a console message or an uncaught exception.
	Logged(tab string, message Message)
	// Requested is a request that has been answered or has failed. Each hop of a
	// redirect is one.
	Requested(tab string, request Request)
	// DownloadStarted and DownloadEnded share an id of the engine's choosing.
	// failure is empty once the whole file is in DownloadDir.
	DownloadStarted(id, name string)
	DownloadEnded(id, failure string)
}

// Dialog is an alert, confirm or prompt.
type Dialog struct{ Kind, Message string }

// Message is a line of the console.
type Message struct {
	// Level is such as "log", "warning" or "error".
	Level string `json:"level"`
	Text  string `json:"text"`
}

// Request is a line of the network log. Headers and bodies are never kept.
type Request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// Kind is such as "document" or "fetch", if known.
	Kind string `json:"kind"`
	// Status is 0 if there was no response; Failure then says why.
	Status  int    `json:"status"`
	Failure string `json:"failure"`
}
