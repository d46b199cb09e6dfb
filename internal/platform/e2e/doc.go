// Package e2e tests "braid serve" from outside, as processes. It has only tests.
package e2e
