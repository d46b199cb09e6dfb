// Package rabbitmq compares ways to move persistent messages between two durable
// classic queues, with publisher confirms and manual acknowledgements.
// docs/rabbitmq.md has the command.
package rabbitmq
