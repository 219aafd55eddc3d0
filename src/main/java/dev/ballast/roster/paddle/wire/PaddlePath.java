package dev.ballast.roster.paddle.wire;

import static java.util.Objects.requireNonNullElse;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A request's path, with what Paddle's clients cannot send in headers taken out. That may stand in a base path, as in
 * {@code /nnodes=2/bal_.../job/info}, or follow the job id, as in {@code /job+nnodes=2+bal_.../info}.
 *
 * @param rest safe to log and to store
 */
record PaddlePath(
        String rest, @Nullable String token, @Nullable Integer nodes, boolean sortIp) {
    /** Of any length, so that a token that was cut short is kept out of the logs as well. */
    private static final Pattern TOKEN = Pattern.compile("[/+](bal_[A-Za-z0-9]{20,})|[.:@_-]?(bal_[A-Za-z0-9]{40})");

    private static final Pattern NODES = Pattern.compile("[/+]nnodes=(\\d{1,9})(?=[/+])");

    private static final Pattern SORT_IP = Pattern.compile("[/+]sort_ip=true(?=[/+])");

    static PaddlePath parse(String path) {
        Matcher token = TOKEN.matcher(path);
        String secret = token.find() ? requireNonNullElse(token.group(1), token.group(2)) : null;
        Matcher nodes = NODES.matcher(token.replaceAll(""));
        Integer count = nodes.find() ? Integer.valueOf(nodes.group(1)) : null;
        Matcher sortIp = SORT_IP.matcher(nodes.replaceAll(""));
        boolean sorts = sortIp.find();
        return new PaddlePath(sortIp.replaceAll(""), secret, count, sorts);
    }

    @Override
    public String toString() {
        return rest;
    }
}
