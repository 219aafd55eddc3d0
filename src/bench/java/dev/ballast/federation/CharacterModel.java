package dev.ballast.federation;

import java.util.random.RandomGenerator;

/** Predicts the next character by softmax regression on the last one, two and three (hashed) characters. */
final class CharacterModel {
    static final String ALPHABET = "abcdefghijklmnopqrstuvwxyz ,.'\n?";
    static final int CONTEXT = 3;

    private static final int SYMBOLS = ALPHABET.length();
    private static final int HASH_BITS = 12;
    private static final int WEIGHTS = SYMBOLS * (SYMBOLS + SYMBOLS * SYMBOLS + (1 << HASH_BITS));
    static final double MEGABYTES = WEIGHTS * Float.BYTES / 1e6;

    private final float[] weights;

    /** The per-sample losses of some training. */
    record Losses(double mean, double rootMeanSquare) {}

    CharacterModel() {
        this(new float[WEIGHTS]);
    }

    private CharacterModel(float[] weights) {
        this.weights = weights;
    }

    /** One example for each position, packed as four symbols of 5 bits with the one to predict last. */
    static int[] examples(String text) {
        int[] examples = new int[Math.max(0, text.length() - CONTEXT)];
        int window = 0;
        for (int position = 0; position < text.length(); position++) {
            int symbol = ALPHABET.indexOf(Character.toLowerCase(text.charAt(position)));
            window = (window << 5 | (symbol < 0 ? SYMBOLS - 1 : symbol)) & 0xFFFFF;
            if (position >= CONTEXT) {
                examples[position - CONTEXT] = window;
            }
        }
        return examples;
    }

    void copyFrom(CharacterModel other) {
        System.arraycopy(other.weights, 0, weights, 0, WEIGHTS);
    }

    void add(CharacterModel other, float factor) {
        for (int index = 0; index < WEIGHTS; index++) {
            weights[index] += factor * other.weights[index];
        }
    }

    /** Plain mini-batch SGD, on batches drawn with replacement. */
    Losses train(int[] examples, int iterations, int batchSize, float learningRate, RandomGenerator random) {
        int[] batch = new int[batchSize];
        float[][] gradients = new float[batchSize][SYMBOLS];
        float step = learningRate / batchSize;
        double sum = 0;
        double squares = 0;
        for (int iteration = 0; iteration < iterations; iteration++) {
            for (int index = 0; index < batchSize; index++) {
                batch[index] = examples[random.nextInt(examples.length)];
                double loss = gradient(batch[index], gradients[index]);
                sum += loss;
                squares += loss * loss;
            }
            for (int index = 0; index < batchSize; index++) {
                float[] gradient = gradients[index];
                for (int length = 1; length <= CONTEXT; length++) {
                    int row = row(batch[index], length);
                    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
                        weights[row + symbol] -= step * gradient[symbol];
                    }
                }
            }
        }
        double samples = (double) iterations * batchSize;
        return new Losses(sum / samples, Math.sqrt(squares / samples));
    }

    double accuracy(int[] examples) {
        float[] scores = new float[SYMBOLS];
        int right = 0;
        for (int example : examples) {
            right += score(example, scores) == (example & 31) ? 1 : 0;
        }
        return (double) right / examples.length;
    }

    /** Leaves the gradient of the cross-entropy by the scores in {@code out}, and returns the cross-entropy. */
    private double gradient(int example, float[] out) {
        float highest = out[score(example, out)];
        double rightScore = out[example & 31] - highest;
        float total = 0;
        for (int symbol = 0; symbol < SYMBOLS; symbol++) {
            out[symbol] = exp(out[symbol] - highest);
            total += out[symbol];
        }
        float share = 1 / total;
        for (int symbol = 0; symbol < SYMBOLS; symbol++) {
            out[symbol] *= share;
        }
        out[example & 31] -= 1;
        return Math.log(total) - rightScore;
    }

    /** For x up to 0, within 0.0001 of Math.exp, which would take most of the benchmark's time. */
    private static float exp(float x) {
        float part = (x < -20 ? -20 : x) * (1f / 32);
        float power = 1 + part * (1 + part * (0.5f + part * (1f / 6)));
        power *= power;
        power *= power;
        power *= power;
        power *= power;
        return power * power;
    }

    /** Fills in each symbol's score, and returns the best symbol. */
    private int score(int example, float[] scores) {
        int one = row(example, 1);
        int two = row(example, 2);
        int three = row(example, 3);
        int best = 0;
        float highest = Float.NEGATIVE_INFINITY;
        for (int symbol = 0; symbol < SYMBOLS; symbol++) {
            float score = weights[one + symbol] + weights[two + symbol] + weights[three + symbol];
            scores[symbol] = score;
            if (score > highest) {
                highest = score;
                best = symbol;
            }
        }
        return best;
    }

    private static int row(int example, int contextLength) {
        int context = example >> 5;
        return SYMBOLS
                * switch (contextLength) {
                    case 1 -> context & 31;
                    case 2 -> SYMBOLS + (context & 1023);
                    default -> SYMBOLS + SYMBOLS * SYMBOLS + ((context * 0x9E3779B1) >>> (32 - HASH_BITS));
                };
    }
}
