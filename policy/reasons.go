package policy

// MaxLabel is the longest button or reason label, in UTF-16 units, that every platform shows whole.
const MaxLabel = 75
