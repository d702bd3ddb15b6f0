package finding

// Log collects findings while they are being made, so that one can be given its fix after it is reported.
type Log struct {
	errors, warnings []*Finding
	count            int
}

// Report adds an error, as New makes it, and returns it.
func (l *Log) Report(code Code, at Position, format string, args ...any) *Finding {
	f := New(code, at, format, args...)
	l.Add(f)
	return f
}

// Add adds the findings that are not nil.
func (l *Log) Add(findings ...*Finding) {
	for _, f := range findings {
		switch {
		case f == nil:
		case f.Severity == Warning:
			l.warnings = append(l.warnings, f)
		default:
			if !l.Full() {
				l.errors = append(l.errors, f)
			}
			l.count++
		}
	}
}

// Errors returns how many errors have been added.
func (l *Log) Errors() int { return l.count }

// Full reports whether there are more errors than will be shown, so that looking for others is wasted.
func (l *Log) Full() bool { return l.count > 2*Max }

// List returns the findings, sorted and without repeats.
func (l *Log) List() List {
	var list List
	list.Add(l.errors...)
	list.Add(l.warnings...)
	list.Sort()
	return list
}
