import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** As a managed Kafka does: refuse max.message.bytes above a cap. Here it is in the topic's name. */
public class SizeCap implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (!request.topic().startsWith("cap-")) return;
        long cap = Long.parseLong(request.topic().split("-")[1]);
        if (Long.parseLong(request.configs().getOrDefault("max.message.bytes", "0")) > cap) {
            throw new PolicyViolationException("max.message.bytes must be at most " + cap);
        }
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
