package dev.ballast.experts.formats.containers;

import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.LongStream;
import tools.jackson.core.JsonParser;

/** A safetensors file: the length of a JSON header, the header, then the tensors side by side. */
public final class Safetensors {
    private static final int LONGEST_HEADER = 32 << 20;
    private static final int MOST_NUMBERS = 8;

    private final JsonParser in;
    private final ByteBuffer data;
    private long bytesUsed;
    private String type = "";
    private long[] shape = {};
    private long[] span = {};

    private Safetensors(JsonParser in, ByteBuffer data) {
        this.in = in;
        this.data = data;
    }

    /** No text has four zero bytes ahead of a brace. */
    public static boolean matches(byte[] content) {
        return content.length > Long.BYTES
                && content[Long.BYTES] == '{'
                && ByteBuffer.wrap(content).getInt(4) == 0;
    }

    public static Map<String, Tensor> read(byte[] content) {
        ByteBuffer bytes = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
        long length = bytes.getLong(0);
        if (length > Math.min(LONGEST_HEADER, content.length - Long.BYTES)) {
            throw Refusal.malformed(
                    "the safetensors header of %d bytes is cut short or over the limit of %d MiB",
                    length, LONGEST_HEADER >> 20);
        }
        int end = Long.BYTES + (int) length;
        ByteBuffer data = bytes.position(end).slice();
        return Json.read(Arrays.copyOfRange(content, Long.BYTES, end), in -> new Safetensors(in, data).tensors());
    }

    private Map<String, Tensor> tensors() {
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        Json.eachField(in, "the safetensors header", name -> {
            if (!name.equals("__metadata__")) {
                tensors.put(name, tensor("tensor " + Counts.brief(name)));
            }
        });
        return tensors;
    }

    private Tensor tensor(String place) {
        type = "";
        shape = new long[0];
        span = new long[0];
        Json.eachField(in, place, field -> {
            switch (field) {
                case "dtype" -> type = in.getString();
                case "shape" -> shape = numbers("the shape of " + place);
                case "data_offsets" -> span = numbers("an offset of " + place);
                default -> {}
            }
        });
        if (span.length != 2 || span[0] > span[1] || span[1] > data.limit()) {
            throw Refusal.malformed("%s lies outside the file, which is cut short or damaged", place);
        }
        int length = (int) (span[1] - span[0]);
        bytesUsed += length;
        if (bytesUsed > data.limit()) {
            throw Refusal.malformed("%s overlaps another, which safetensors forbids", place);
        }
        ByteBuffer own = data.slice((int) span[0], length).order(ByteOrder.LITTLE_ENDIAN);
        return Tensor.packed(Element.named(type), own, shape, false);
    }

    private long[] numbers(String place) {
        LongStream.Builder numbers = LongStream.builder();
        Json.eachElement(in, place, index -> {
            if (index == MOST_NUMBERS) {
                throw Refusal.invalid("%s has over %d numbers", place, MOST_NUMBERS);
            }
            numbers.add(Json.number(in, place, Integer.MAX_VALUE));
        });
        return numbers.build().toArray();
    }
}
