package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;

/**
 * The experts that single tokens picked, in the order in which the tokens were served.
 *
 * @param picks how many experts a token picks in each layer
 * @param experts flat, as {@code [token][layer][pick]}; it is shared, not copied. A pick may be {@link #NOWHERE}
 * @param batch how many consecutive tokens are a step. Fewer tokens than that are one short step
 */
@SuppressWarnings("ArrayRecordComponent") // A sample has millions of picks.
public record Routing(int layers, int picks, short[] experts, int batch) {
    /** A pick that no rank serves, such as one of a zero expert. */
    public static final short NOWHERE = -1;

    public Routing {
        if (layers < 1 || picks < 1 || batch < 1) {
            throw Refusal.invalid(
                    "the routing has %d layers, %d picks and a batch of %d, but each must be 1 or more",
                    layers, picks, batch);
        }
        if (experts.length == 0 || experts.length % ((long) layers * picks) != 0) {
            throw Refusal.invalid(
                    "the routing has %s, which is not one or more whole tokens of %s with %s each",
                    Words.count(experts.length, "expert id"), Words.count(layers, "layer"), Words.count(picks, "pick"));
        }
    }

    public int tokens() {
        return experts.length / (layers * picks);
    }

    /** The tokens from {@code first} up to but not including {@code end}. */
    public Routing range(int first, int end) {
        if (first < 0 || first >= end || end > tokens()) {
            throw Refusal.invalid("tokens %d to %d are not a part of the routing's %d", first, end, tokens());
        }
        int width = layers * picks;
        return new Routing(layers, picks, Arrays.copyOfRange(experts, first * width, end * width), batch);
    }

    /** The picks of each expert, as {@code [layer][expert]}. */
    public long[][] counts(int modelExperts) {
        requireExperts(modelExperts);
        long[][] counts = new long[layers][modelExperts];
        for (int at = 0; at < experts.length; ) {
            for (long[] layer : counts) {
                for (int pick = 0; pick < picks; pick++) {
                    short expert = experts[at++];
                    if (expert != NOWHERE) {
                        layer[expert]++;
                    }
                }
            }
        }
        return counts;
    }

    public int stepTokens() {
        return Math.min(batch, tokens());
    }

    /** One layer's picks, as {@code [token][pick]}. */
    public short[] ofLayer(int layer) {
        short[] own = new short[tokens() * picks];
        for (int token = 0; token * picks < own.length; token++) {
            System.arraycopy(experts, (token * layers + layer) * picks, own, token * picks, picks);
        }
        return own;
    }

    void requireFits(Shape shape) {
        if (layers != shape.layers()) {
            throw Refusal.invalid(
                    "the routing has %s, but the model has %d", Words.count(layers, "layer"), shape.layers());
        }
        requireExperts(shape.experts());
    }

    private void requireExperts(int modelExperts) {
        for (int at = 0; at < experts.length; at++) {
            if (experts[at] < NOWHERE || experts[at] >= modelExperts) {
                throw Refusal.invalid(
                        "token %d of the routing picks expert %d in layer %d, but experts go from 0 to %d",
                        at / picks / layers, experts[at], at / picks % layers, modelExperts - 1);
            }
        }
    }
}
