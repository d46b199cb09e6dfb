// This file keeps the go command out of node_modules.
module console-ui

go 1.24
