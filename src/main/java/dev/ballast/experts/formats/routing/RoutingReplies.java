package dev.ballast.experts.formats.routing;

import dev.ballast.experts.formats.containers.Element;
import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.loads.ExpertIds;
import dev.ballast.platform.Refusal;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/**
 * Routing in saved API replies: one, an array, one on each line, or a stream of events. The field is found at any depth.
 * vLLM puts an .npy in it, in base64. SGLang puts bare int32s, whose shape follows from the reply's token counts.
 */
final class RoutingReplies {
    private static final Pattern EVENT_STREAM = Pattern.compile("^data: *(\\[DONE])?", Pattern.MULTILINE);

    private final JsonParser in;
    private final RoutingBuilder tokens;

    /** The fields of routing met so far in the whole file, to name one in a refusal. */
    private final AtomicInteger replies;

    /** SGLang's arrays that still wait for a token count, and the counts seen beside them. */
    private static final class Reply {
        final List<byte[]> shapeless = new ArrayList<>();
        int promptTokens = -1;
        int completionTokens = -1;
    }

    private RoutingReplies(JsonParser in, RoutingBuilder tokens, AtomicInteger replies) {
        this.replies = replies;
        this.in = in;
        this.tokens = tokens;
    }

    static void add(byte[] text, RoutingBuilder tokens) {
        byte[] json = Inputs.isJson(text) ? text : withoutEventFraming(text);
        // In a stream, the counts come in an event after the routing.
        Reply open = new Reply();
        AtomicInteger replies = new AtomicInteger();
        Json.eachValue(json, in -> {
            open.promptTokens = -1;
            open.completionTokens = -1;
            try {
                new RoutingReplies(in, tokens, replies).value(open, true);
            } catch (Refusal refusal) {
                String place = "line " + in.currentTokenLocation().getLineNr()
                        + (replies.get() == 0 ? "" : ", reply " + replies);
                throw Inputs.placed(place, refusal);
            }
        });
        requireShaped(open);
    }

    private static byte[] withoutEventFraming(byte[] text) {
        String events = new String(text, StandardCharsets.UTF_8).strip();
        if (!events.startsWith("data:")) {
            throw Refusal.invalid("this is not .npy, .npz, .pt or an engine's replies in JSON")
                    .with("holds", "counts");
        }
        return EVENT_STREAM.matcher(events).replaceAll("").getBytes(StandardCharsets.UTF_8);
    }

    private void value(Reply reply, boolean top) {
        if (in.isExpectedStartObjectToken()) {
            Json.eachField(in, "a reply", name -> field(name, reply));
            shape(reply);
        } else if (in.isExpectedStartArrayToken()) {
            in.nextToken();
            if (top && in.isExpectedStartArrayToken()) {
                nestedArrays();
                return;
            }
            for (; !in.hasToken(JsonToken.END_ARRAY); in.nextToken()) {
                Reply item = new Reply();
                value(item, false);
                reply.shapeless.addAll(item.shapeless);
            }
        }
    }

    private void field(String name, Reply reply) {
        boolean number = in.currentToken().isNumeric();
        if (name.equals("prompt_tokens") && number) {
            reply.promptTokens = Json.number(in, name, RoutingBuilder.MOST_IDS);
        } else if (name.equals("completion_tokens") && number) {
            reply.completionTokens = Json.number(in, name, RoutingBuilder.MOST_IDS);
        } else if (!name.endsWith(RoutingFiles.FIELD)) {
            value(reply, false);
        } else {
            replies.incrementAndGet();
            routing(reply);
        }
    }

    private void routing(Reply reply) {
        if (in.hasToken(JsonToken.VALUE_STRING)) {
            byte[] content = in.getBinaryValue();
            if (Npy.matches(content)) {
                tokens.add(Npy.read(content), null);
            } else if (content.length > 0) {
                reply.shapeless.add(content);
            }
        } else {
            value(new Reply(), true);
        }
    }

    /** Ids written out in three levels of arrays. The parser stands on the first opening bracket of the second. */
    private void nestedArrays() {
        ByteArrayOutputStream ids = new ByteArrayOutputStream();
        long[] shape = {0, -1, -1};
        for (; !in.hasToken(JsonToken.END_ARRAY); in.nextToken(), shape[0]++) {
            shape[1] = readArray(shape[1], "token " + shape[0], layer -> {
                String place = "token " + shape[0] + ", layer " + layer;
                shape[2] = readArray(shape[2], place, pick -> writeId(ids, place));
            });
            RoutingBuilder.checkIds(ids.size() / (double) Short.BYTES);
        }
        tokens.addSaved(Tensor.packed(Element.I16, ByteBuffer.wrap(ids.toByteArray()), shape, false));
    }

    /** Returns the array's length, which must be {@code expected} unless that is negative. */
    private long readArray(long expected, String place, IntConsumer element) {
        if (!in.isExpectedStartArrayToken()) {
            throw Refusal.invalid("%s is %s; routing is [token][layer][pick]", place, Json.found(in));
        }
        int length = 0;
        while (in.nextToken() != JsonToken.END_ARRAY) {
            element.accept(length++);
        }
        if (expected >= 0 && length != expected) {
            throw Refusal.invalid("%s has a length of %d, where the first has %d", place, length, expected);
        }
        return length;
    }

    private void writeId(ByteArrayOutputStream ids, String place) {
        double id = Json.decimal(in).orElse(Double.NaN);
        if (id != (short) id) {
            throw Refusal.invalid("%s has %s, which is no expert's id", place, Json.found(in));
        }
        ids.write((short) id >> Byte.SIZE);
        ids.write((short) id);
    }

    private void shape(Reply reply) {
        if (reply.promptTokens < 0 || reply.completionTokens < 0) {
            return;
        }
        // The last token is sampled, but never goes through the model.
        int count = reply.promptTokens + Math.max(0, reply.completionTokens - 1);
        reply.shapeless.forEach(content -> addBare(content, count));
        reply.shapeless.clear();
    }

    private void addBare(byte[] content, int count) {
        if (count == 0 || content.length % (count * Integer.BYTES) != 0) {
            throw Refusal.invalid(
                    "a reply's %s has %d bytes, which do not divide among its %d tokens;"
                            + " send one prompt in each request, with no routed_experts_start_len",
                    RoutingFiles.FIELD, content.length, count);
        }
        ByteBuffer data = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
        int width = content.length / Integer.BYTES / count;
        int known = tokens.picksIfWidthIs(width);
        int picks = known > 0 ? known : picks(data, width);
        tokens.add(Tensor.packed(Element.I32, data, new long[] {count, width / picks, picks}, false), null);
    }

    /** A token never picks an expert twice in a layer, while a run that spans two layers soon does. */
    private static int picks(ByteBuffer data, int width) {
        short[] ids = new short[data.limit() / Integer.BYTES];
        for (int at = 0; at < ids.length; at++) {
            ids[at] = (short) data.getInt(at * Integer.BYTES);
        }
        return IntStream.rangeClosed(1, ExpertIds.MOST_PICKS)
                .filter(picks -> width % picks == 0)
                .filter(picks -> IntStream.range(0, ids.length / picks)
                        .allMatch(row -> ExpertIds.isBlank(ids, row * picks, picks)
                                || ExpertIds.isChoice(ids, row * picks, picks)))
                .max()
                .orElse(1);
    }

    private static void requireShaped(Reply reply) {
        if (!reply.shapeless.isEmpty()) {
            throw Refusal.invalid(
                    "SGLang's %s has no shape of its own, and no prompt_tokens and completion_tokens come with it;"
                            + " save whole replies, with their usage or meta_info",
                    RoutingFiles.FIELD);
        }
    }
}
