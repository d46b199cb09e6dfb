package server

// DetectGroup is the name under which the server knows the detectors' group.
const DetectGroup = detectGroup
