package dev.ballast.experts.formats.containers;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What torch.save writes: a zip of one pickle, whose tensors point to raw storages beside it. */
public final class TorchFile {
    private static final String INDEX = "/data.pkl";

    private final Map<String, Supplier<byte[]>> entries;
    private final Map<String, byte[]> storages = new HashMap<>();
    private final String folder;
    private final ByteOrder order;
    private final Object root;
    private long storedBytes;

    public TorchFile(Map<String, Supplier<byte[]>> entries) {
        this.entries = entries;
        String index = entries.keySet().stream()
                .filter(name -> name.endsWith(INDEX))
                .findFirst()
                .orElseThrow();
        folder = index.substring(0, index.length() - INDEX.length());
        boolean bigEndian =
                entries.containsKey(folder + "/byteorder") && Inputs.startsWith(entry("/byteorder"), 'b', 'i', 'g');
        order = bigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
        root = Pickle.parse(entry(INDEX));
    }

    public static boolean matches(Map<String, Supplier<byte[]>> entries) {
        return entries.keySet().stream().anyMatch(name -> name.endsWith(INDEX));
    }

    public Object root() {
        return root;
    }

    /** The saved dict, or an empty one if something else was saved. */
    public Map<?, ?> fields() {
        return root instanceof Map<?, ?> map ? map : Map.of();
    }

    public String fieldsInWords() {
        return Words.naming(
                "key",
                fields().keySet().stream()
                        .map(key -> Counts.brief(key.toString()))
                        .toList());
    }

    /** Reads the arguments of torch's rebuilding function: storage, offset, shape, strides and, in version 3, type. */
    public Tensor tensor(@Nullable Object value, String name) {
        if (!(value instanceof Pickle.Call call
                && call.function() instanceof Pickle.Name function
                && function.module().equals("torch._utils")
                && function.name().matches("_rebuild_tensor(_v[23])?"))) {
            throw Refusal.invalid("%s is not a plain tensor, as torch.save writes one", name);
        }
        Object arguments = call.arguments();
        Object storage = item(arguments, 0, List.class);
        Pickle.Name type = function.name().endsWith("3")
                ? item(arguments, 6, Pickle.Name.class)
                : item(storage, 1, Pickle.Name.class);
        long[] shape = numbers(item(arguments, 2, List.class));
        long[] strides = numbers(item(arguments, 3, List.class));
        if (shape.length != strides.length) {
            throw Pickle.damaged();
        }
        Element element = Element.named(type.name());
        byte[] data = storages.computeIfAbsent(item(storage, 2, String.class), this::storage);
        return new Tensor(element, ByteBuffer.wrap(data).order(order), item(arguments, 1, Long.class), shape, strides);
    }

    private byte[] storage(String key) {
        byte[] data = entry("/data/" + key);
        storedBytes += data.length;
        Allowance.checkFile(storedBytes);
        return data;
    }

    private byte[] entry(String name) {
        Supplier<byte[]> entry = entries.get(folder + name);
        if (entry == null) {
            throw Refusal.malformed("the .pt file lacks its part %s; copy the file again", Counts.brief(name));
        }
        return entry.get();
    }

    private static long[] numbers(List<?> tuple) {
        return IntStream.range(0, tuple.size())
                .mapToLong(at -> item(tuple, at, Long.class))
                .toArray();
    }

    private static <T> T item(Object tuple, int index, Class<T> type) {
        if (tuple instanceof List<?> items && index < items.size() && type.isInstance(items.get(index))) {
            return type.cast(items.get(index));
        }
        throw Pickle.damaged();
    }
}
