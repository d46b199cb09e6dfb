import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorSupplier;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Copies or maps a topic with Kafka Streams: some times to a scratch topic, to warm the JVM up, and then
 * to the destination. It prints the nanoseconds of the last copy, on the clock and in the process's
 * CPU time, from the first record to the last commit.
 */
public record StreamsCopy(
    String brokers, String from, int partitions, long records, long cutoff, String compression, String stateDir,
    boolean maps) {

  /** A reading of both clocks, or the difference between two. */
  record Clocks(long wall, long cpu) {
    static Clocks now() {
      var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
      return new Clocks(System.nanoTime(), system.getProcessCpuTime());
    }

    Clocks since(Clocks before) {
      return new Clocks(wall - before.wall, cpu - before.cpu);
    }
  }

  /** Takes BROKERS FROM TO GROUP PARTITIONS RECORDS CUTOFF COMPRESSION SCRATCH WARMUPS STATEDIR copy|map. */
  public static void main(String[] args) throws Exception {
    var job = new StreamsCopy(args[0], args[1], Integer.parseInt(args[4]), Long.parseLong(args[5]),
        Long.parseLong(args[6]), args[7], args[10], args[11].equals("map"));
    try (var admin = Admin.create(Map.<String, Object>of("bootstrap.servers", job.brokers))) {
      for (int i = 0; i < Integer.parseInt(args[9]); i++) {
        job.copy(admin, args[8], args[3] + "-warm-up-" + i);
      }
      awaitCompiler();
      System.gc();
      var took = job.copy(admin, args[2], args[3]);
      System.out.println(took.wall + " " + took.cpu);
    }
  }

  /** Waits until the process is quiet, so that the warm-up's compilations are not timed. */
  static void awaitCompiler() throws InterruptedException {
    for (int i = 0; i < 50; i++) {
      var before = Clocks.now();
      Thread.sleep(100);
      var spent = Clocks.now().since(before);
      if (spent.cpu < spent.wall / 5) {
        return;
      }
    }
  }

  Clocks copy(Admin admin, String to, String group) throws Exception {
    var began = new CompletableFuture<Clocks>();
    var unfinished = new CountDownLatch(partitions);
    ProcessorSupplier<byte[], byte[], byte[], byte[]> filter = () -> new ContextualProcessor<>() {
      private final long last = records / partitions - 1;

      @Override
      public void process(Record<byte[], byte[]> record) {
        long offset = context().recordMetadata().orElseThrow().offset();
        if (offset == 0) {
          began.complete(Clocks.now());
        }
        if (maps) {
          byte[] value = OrderMapper.map(record.value());
          if (value != null) {
            context().forward(record.withValue(value));
          }
        } else if (record.timestamp() > cutoff) {
          context().forward(record);
        }
        if (offset == last) {
          context().commit();
          unfinished.countDown();
        }
      }
    };
    var topology = new Topology()
        .addSource("read", new ByteArrayDeserializer(), new ByteArrayDeserializer(), from)
        .addProcessor("drop-old", filter, "read")
        .addSink("write", to, new ByteArraySerializer(), new ByteArraySerializer(), samePartition(), "drop-old");

    try (var streams = new KafkaStreams(topology, settings(group))) {
      streams.start();
      long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
      unfinished.await(1, TimeUnit.MINUTES);
      while (committed(admin, group) < records) {
        if (System.nanoTime() > deadline) {
          throw new IllegalStateException("the copy did not end, and is " + streams.state());
        }
        Thread.sleep(10);
      }
      return Clocks.now().since(began.get());
    }
  }

  /** A partitioner is not told where a record came from, but the key, a decimal number, says so. */
  static StreamPartitioner<byte[], byte[]> samePartition() {
    return (topic, key, value, partitions) -> {
      int number = 0;
      for (byte digit : key) {
        number = number * 10 + digit - '0';
      }
      return Optional.of(Set.of(number % partitions));
    };
  }

  static long committed(Admin admin, String group) throws Exception {
    return admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().values().stream()
        .mapToLong(position -> position == null ? 0 : position.offset()).sum();
  }

  Properties settings(String group) {
    var p = new Properties();
    p.put("bootstrap.servers", brokers);
    p.put("application.id", group);
    p.put("state.dir", stateDir);
    p.put("processing.guarantee", "at_least_once");
    p.put("num.stream.threads", 2);
    p.put("commit.interval.ms", 1000);
    p.put("poll.ms", 10);
    p.put("max.task.idle.ms", -1);
    p.put("buffered.records.per.partition", 20_000);
    p.put("enable.metrics.push", false);
    p.put("receive.buffer.bytes", -1); // The system tunes the sockets, as it does for Go.
    p.put("send.buffer.bytes", -1);
    p.put("consumer.max.poll.records", 5000);
    p.put("consumer.fetch.max.wait.ms", 100);
    p.put("consumer.heartbeat.interval.ms", 100); // The second thread soon gets its share.
    p.put("producer.acks", "all");
    p.put("producer.enable.idempotence", true);
    p.put("producer.compression.type", compression);
    p.put("producer.linger.ms", 50);
    p.put("producer.batch.size", 512 << 10);
    p.put("producer.max.request.size", 8 << 20);
    p.put("producer.buffer.memory", 64 << 20);
    return p;
  }
}
