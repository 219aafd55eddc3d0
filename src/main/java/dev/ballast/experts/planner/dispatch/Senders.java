package dev.ballast.experts.planner.dispatch;

import dev.ballast.experts.planner.Dispatch;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * The ranks that send tokens, each as many as the others, and the copies that a dispatch sends them to. A rule either
 * binds a sender to one copy, or leaves it free, and then its tokens take turns. Ranks are numbered as in the placement.
 * An expert's copies are given by the ranks that hold them, in ascending order.
 */
public final class Senders {
    /** A sender that the dispatch does not bind to one copy. */
    public static final int FREE = -1;
    /** The golden ratio's part of 2 to the 32, by which vLLM multiplies a token's place. */
    private static final long HASH_FACTOR = 0x9E3779B9L;
    /** With so many tokens a sender, the hash is as good as even. */
    private static final int EVEN_HASH = 4096;

    public final Dispatch dispatch;
    /** The ranks that are alive, in ascending order. */
    public final int[] ranks;

    public final int[] nodeOf;
    /** How many senders each node has. */
    public final int[] onNode;

    public final int ranksPerNode;
    /** Every sender once. */
    private final Lanes[] blocks;
    /** A sender's tokens in a step, if that makes turns uneven, and otherwise 0. */
    private final int hashedTokens;

    private final Map<Integer, double[]> hashedShares = new ConcurrentHashMap<>();

    /** The batch is 0 if it is unknown. */
    public Senders(Dispatch dispatch, int[] alive, int allRanks, int ranksPerNode, int batch) {
        this.dispatch = dispatch;
        this.ranksPerNode = ranksPerNode;
        ranks = alive;
        nodeOf = new int[allRanks];
        Arrays.setAll(nodeOf, rank -> rank / ranksPerNode);
        onNode = new int[nodeOf[allRanks - 1] + 1];
        for (int rank : alive) {
            onNode[nodeOf[rank]]++;
        }
        blocks = new Lanes[(alive.length + Long.SIZE - 1) / Long.SIZE];
        for (int first = 0; first < alive.length; first += Long.SIZE) {
            int end = Math.min(alive.length, first + Long.SIZE);
            blocks[first / Long.SIZE] = new Lanes(this, Arrays.copyOfRange(alive, first, end));
        }
        int each = (batch + alive.length - 1) / Math.max(1, alive.length);
        hashedTokens = dispatch == Dispatch.HASH && each < EVEN_HASH ? Math.max(0, each) : 0;
    }

    /** Whether the dispatch binds no sender, so that a copy gets the same part of every sender's tokens. */
    public boolean takeTurns() {
        return dispatch != Dispatch.NEAREST && dispatch != Dispatch.MODULO;
    }

    /** Whether an expert's copies get equal shares wherever they are. */
    public boolean shareEqually() {
        return takeTurns() && hashedTokens == 0;
    }

    /** A step's tokens as 64 equal lanes, dealt to the senders in equal runs. */
    public Lanes step() {
        return new Lanes(
                this,
                IntStream.range(0, Long.SIZE)
                        .map(lane -> ranks[lane * ranks.length / Long.SIZE])
                        .toArray());
    }

    /** For each rank, the copy that takes all its tokens, or {@link #FREE}. */
    public int[] choices(int[] holders) {
        int[] choices = new int[nodeOf.length];
        Arrays.fill(choices, FREE);
        long[] masks = new long[holders.length];
        for (Lanes block : blocks) {
            block.bind(holders, holders.length, masks);
            for (int copy = 0; copy < holders.length; copy++) {
                for (long left = masks[copy]; left != 0; left &= left - 1) {
                    choices[block.senderOf[Long.numberOfTrailingZeros(left)]] = copy;
                }
            }
        }
        return choices;
    }

    /** The copy that a free sender's pick takes, by its token's place in the step and among the sender's tokens. */
    public int turn(int inStep, int inSender, int pick, int copies) {
        return switch (dispatch) {
            case HASH -> (int) (((inSender * HASH_FACTOR) & 0xFFFFFFFFL) % copies);
            case RANDOM -> (int) (((long) scramble(31 * pick + inStep) * copies) >>> (Integer.SIZE - 1));
            default -> inStep % copies;
        };
    }

    /** The part of a free sender's tokens that {@link #turn} gives to a copy. */
    public double turnShare(int copy, int copies) {
        return hashedTokens == 0 ? 1.0 / copies : hashedShares.computeIfAbsent(copies, this::hashedShares)[copy];
    }

    /** Writes the part of an expert's tokens that each copy gets. {@code masks} is scratch, with a place for each. */
    public void shares(int[] holders, int copies, long[] masks, double[] shares) {
        if (copies == 0 || takeTurns()) {
            for (int copy = 0; copy < copies; copy++) {
                shares[copy] = turnShare(copy, copies);
            }
            return;
        }
        int free = 0;
        for (int block = 0; block < blocks.length; block++) {
            free += Long.bitCount(blocks[block].bind(holders, copies, masks));
            for (int copy = 0; copy < copies; copy++) {
                shares[copy] = (block == 0 ? 0 : shares[copy]) + Long.bitCount(masks[copy]);
            }
        }
        double each = 1.0 / ranks.length;
        double spread = (double) free / copies;
        for (int copy = 0; copy < copies; copy++) {
            shares[copy] = (shares[copy] + spread) * each;
        }
    }

    /** Writes the part of an expert's tokens that each copy gets from its own node, and from its own rank. */
    public void localShares(int[] holders, int copies, long[] masks, double[] fromNode, double[] fromRank) {
        double each = 1.0 / ranks.length;
        for (int block = 0; block < blocks.length; block++) {
            Lanes lanes = blocks[block];
            long free = lanes.bind(holders, copies, masks);
            for (int copy = 0; copy < copies; copy++) {
                double turn = turnShare(copy, copies);
                long node = lanes.ofNodeWith(holders[copy]);
                long rank = lanes.ofRank[holders[copy]];
                fromNode[copy] = (block == 0 ? 0 : fromNode[copy])
                        + each * (Long.bitCount(masks[copy] & node) + turn * Long.bitCount(free & node));
                fromRank[copy] = (block == 0 ? 0 : fromRank[copy])
                        + each * (Long.bitCount(masks[copy] & rank) + turn * Long.bitCount(free & rank));
            }
        }
    }

    /** 31 bits that look random, and are the same for the same number. */
    public static int scramble(int number) {
        long mixed = (number + 1L) * 0x9E3779B97F4A7C15L;
        return (int) (((mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L) >>> 33);
    }

    private double[] hashedShares(int copies) {
        double[] shares = new double[copies];
        for (int token = 0; token < hashedTokens; token++) {
            shares[turn(token, token, 0, copies)] += 1.0 / hashedTokens;
        }
        return shares;
    }
}
