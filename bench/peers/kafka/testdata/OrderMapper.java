import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.Locale;

/** The five mappings of mapping_test.go, written out by hand on Jackson's tree. */
final class OrderMapper {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** Returns the envelope with its payload mapped, or null if it is of another type. */
  static byte[] map(byte[] record) {
    try {
      var event = (ObjectNode) JSON.readTree(record);
      if (!event.get("type").asText().equals("order.created")) {
        return null;
      }
      JsonNode in = event.get("payload");
      ObjectNode out = JSON.createObjectNode();
      out.set("id", in.get("orderId"));
      out.put("total", Double.parseDouble(in.get("amount").asText()));
      out.putObject("buyer").set("email", in.path("customer").get("email"));
      out.set("city", in.path("shipping").path("address").get("city"));
      out.put("status", in.get("status").asText().toUpperCase(Locale.ROOT));
      event.set("payload", out);
      event.put("status", "PROCESSED").put("processedAt", Instant.now().toString());
      return JSON.writeValueAsBytes(event);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
