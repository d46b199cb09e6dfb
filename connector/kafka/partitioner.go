package kafka

import "github.com/twmb/franz-go/pkg/kgo"

// anyPartition in a record leaves the choice to the partitioner.
const anyPartition = -1

// partitioner keeps a partition that the record names. Otherwise it chooses as
// the Java client does: by the murmur2 hash of the key, or for a null key, the
// same partition for 64 KiB at a time.
type partitioner struct{}

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	java := kgo.UniformBytesPartitioner(64<<10, true, true, nil).ForTopic(topic)
	return topicPartitioner{java.(kgo.TopicBackupPartitioner)}
}

type topicPartitioner struct{ kgo.TopicBackupPartitioner }

func (p topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || p.TopicBackupPartitioner.RequiresConsistency(r)
}

func (p topicPartitioner) PartitionByBackup(r *kgo.Record, n int, backups kgo.TopicBackupIter) int {
	if r.Partition != anyPartition {
		return int(r.Partition)
	}
	return p.TopicBackupPartitioner.PartitionByBackup(r, n, backups)
}
