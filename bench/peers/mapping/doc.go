// Package mapping compares five field mappings, from bytes to bytes, in Braid,
// in Bloblang and in one-pass code written for just those mappings.
package mapping
