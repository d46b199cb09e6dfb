package sqlstore

// NewStore is Open without its I/O.
var NewStore = newStore
