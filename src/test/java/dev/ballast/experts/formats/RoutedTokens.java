package dev.ballast.experts.formats;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Generated routing: 16 experts, of which a token picks 4 in each layer, mostly the odd ones or the even ones. */
public final class RoutedTokens {
    private RoutedTokens() {}

    /** [token][layer][pick]. The first {@code dense} layers are left at 0, as the engines leave them. */
    public static int[][][] generate(int tokens, int layers, int dense) {
        Random random = new Random(5);
        int[][][] ids = new int[tokens][layers][4];
        for (int[][] token : ids) {
            for (int layer = dense; layer < layers; layer++) {
                int parity = random.nextInt(2);
                List<Integer> pool = new ArrayList<>(IntStream.range(0, 16)
                        .filter(expert -> expert % 2 == parity || random.nextInt(12) == 0)
                        .boxed()
                        .toList());
                Collections.shuffle(pool, random);
                token[layer] = pool.stream().limit(4).mapToInt(id -> id).toArray();
            }
        }
        return ids;
    }
}
