package dev.ballast.experts.formats.containers;

import dev.ballast.platform.Refusal;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/**
 * Parses a pickle into inert data. Where Python would import a name or call it, this only notes the name and the
 * arguments. Tuples and lists become lists, and dicts become maps that keep their text keys alone.
 */
final class Pickle {
    static final int MOST_OPERATIONS = 4_000_000;

    /** A class or function that the pickle names. */
    record Name(String module, String name) {}

    /** A call that the pickle asks for. */
    record Call(Object function, Object arguments) {}

    /** What stands for None, and for values that loads have no use for. */
    private static final Object OTHER = new Object();

    private final ByteBuffer in;
    private final List<Object> stack = new ArrayList<>();
    private final Deque<Integer> marks = new ArrayDeque<>();
    private final Map<Integer, Object> memo = new HashMap<>();

    private Pickle(byte[] content) {
        in = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
    }

    static Object parse(byte[] content) {
        try {
            return new Pickle(content).run();
        } catch (BufferUnderflowException | IndexOutOfBoundsException | NoSuchElementException broken) {
            throw damaged();
        }
    }

    private Object run() {
        for (int operations = 0; operations < MOST_OPERATIONS; operations++) {
            int code = nextByte();
            if (code == '.') {
                return pop();
            }
            step(code);
        }
        throw Refusal.tooLarge("the .pt file's index is over the limit of %d items; give fewer steps", MOST_OPERATIONS);
    }

    /** The codes are those of Python's pickletools, for protocols 2 to 5. */
    private void step(int code) {
        switch (code) {
            case 0x80 -> take(1); // PROTO
            case 0x95 -> take(Long.BYTES); // FRAME
            case '(' -> marks.push(stack.size());
            case '0', 'b' -> pop(); // POP, and BUILD, whose state is dropped
            case '1' -> popToMark();
            case 'q' -> memo.put(nextByte(), top());
            case 'r' -> memo.put(in.getInt(), top());
            case 0x94 -> memo.put(memo.size(), top());
            case 'a' -> append(popLast(1));
            case 'e', 0x90 -> append(popToMark());
            case 's' -> setItems(popLast(2));
            case 'u' -> setItems(popToMark());
            default -> stack.add(value(code));
        }
    }

    private Object value(int code) {
        return switch (code) {
            case 'N', 0x88, 0x89 -> OTHER; // None, True, False
            case 'G' -> skip(Double.BYTES);
            case 'C' -> skip(nextByte());
            case 'B' -> skip(in.getInt());
            case 'K' -> (long) nextByte();
            case 'M' -> (long) in.getChar();
            case 'J' -> (long) in.getInt();
            case 0x8a -> bigNumber(take(nextByte()));
            case 0x8c, 'U' -> text(nextByte());
            case 'X', 'T' -> text(in.getInt());
            case ')', ']', 0x8f -> new ArrayList<>();
            case '}' -> new LinkedHashMap<>();
            case 0x85, 0x86, 0x87 -> popLast(code - 0x84); // TUPLE1 to TUPLE3
            case 't', 0x91 -> popToMark();
            case 'h' -> recall(nextByte());
            case 'j' -> recall(in.getInt());
            case 'c' -> new Name(line(), line());
            case 0x93 -> stackName();
            case 'R', 0x81 -> call();
            case 'Q' -> pop(); // BINPERSID: the reference itself stands for what it refers to.
            default ->
                throw Refusal.invalid(
                        "the .pt file uses pickle operation 0x%02x; save only tensors, lists and dicts", code);
        };
    }

    private Object call() {
        Object arguments = pop();
        Object function = pop();
        boolean dict = function instanceof Name name && name.module().equals("collections");
        return dict ? new LinkedHashMap<>() : new Call(function, arguments);
    }

    private Name stackName() {
        if (pop() instanceof String name && pop() instanceof String module) {
            return new Name(module, name);
        }
        throw damaged();
    }

    @SuppressWarnings("unchecked") // This class makes every list, as a list of objects.
    private void append(List<Object> items) {
        if (top() instanceof List<?> list) {
            ((List<Object>) list).addAll(items);
        }
    }

    @SuppressWarnings("unchecked") // This class makes every map, with text keys.
    private void setItems(List<Object> keysAndValues) {
        for (int at = 0; at < keysAndValues.size(); at += 2) {
            if (top() instanceof Map<?, ?> map && keysAndValues.get(at) instanceof String key) {
                ((Map<String, Object>) map).put(key, keysAndValues.get(at + 1));
            }
        }
    }

    private Object recall(int key) {
        Object value = memo.get(key);
        if (value == null) {
            throw damaged();
        }
        return value;
    }

    private static long bigNumber(ByteBuffer littleEndian) {
        long value = 0;
        for (int at = littleEndian.limit() - 1; at >= 0; at--) {
            byte next = littleEndian.get(at);
            value = at == littleEndian.limit() - 1 ? next : (value << Byte.SIZE) | Byte.toUnsignedLong(next);
        }
        return littleEndian.limit() > Long.BYTES ? Long.MAX_VALUE : value;
    }

    private String line() {
        int length = 0;
        while (in.get(in.position() + length) != '\n') {
            length++;
        }
        String line = text(length);
        take(1);
        return line;
    }

    private String text(int length) {
        return StandardCharsets.UTF_8.decode(take(length)).toString();
    }

    private Object skip(int length) {
        take(length);
        return OTHER;
    }

    private ByteBuffer take(int length) {
        ByteBuffer taken = in.slice(in.position(), length);
        in.position(in.position() + length);
        return taken;
    }

    private int nextByte() {
        return Byte.toUnsignedInt(in.get());
    }

    private Object top() {
        return stack.get(stack.size() - 1);
    }

    private Object pop() {
        return stack.remove(stack.size() - 1);
    }

    private List<Object> popToMark() {
        return popLast(stack.size() - marks.pop());
    }

    private List<Object> popLast(int count) {
        if (count < 0) {
            throw damaged();
        }
        List<Object> last = stack.subList(stack.size() - count, stack.size());
        List<Object> items = new ArrayList<>(last);
        last.clear();
        return items;
    }

    static Refusal damaged() {
        return Refusal.malformed("the .pt file's index is damaged; copy the file again");
    }
}
