import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/** Usage: Client MODEL SHAPE INPUT OUTPUT */
public class Client {
  private static FloatBuffer floats(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
  }

  public static void main(String[] arguments) throws Exception {
    long[] shape = Arrays.stream(arguments[1].split(",")).mapToLong(Long::parseLong).toArray();
    FloatBuffer numbers = floats(Files.readAllBytes(Path.of(arguments[2])));

    var environment = OrtEnvironment.getEnvironment();
    try (var session = environment.createSession(arguments[0]);
        var input = OnnxTensor.createTensor(environment, numbers, shape);
        var outputs = session.run(Map.of(session.getInputNames().iterator().next(), input))) {
      FloatBuffer result = ((OnnxTensor) outputs.get(0)).getFloatBuffer();
      byte[] bytes = new byte[result.remaining() * Float.BYTES];
      floats(bytes).put(result);
      Files.write(Path.of(arguments[3]), bytes);
    }
    Files.copy(Path.of("/proc/self/maps"), System.out);
  }
}
