package dev.ballast.federation.paddle;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.TextFormat;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.federation.web.Strategy;
import dev.ballast.federation.wire.FLClientInfo;
import dev.ballast.federation.wire.FLStrategy;
import dev.ballast.federation.wire.LocalTrainingResult;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.text.Texts;
import java.math.BigInteger;
import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Paddle's messages, in protobuf's text format. */
final class PaddleText {
    /** Paddle's messages are a few lines long. */
    private static final int LONGEST = 16_384;

    /** As strict as Paddle's own. */
    private static final TextFormat.Parser PARSER = TextFormat.Parser.newBuilder()
            .setSingularOverwritePolicy(TextFormat.Parser.SingularOverwritePolicy.FORBID_SINGULAR_OVERWRITES)
            .build();

    private PaddleText() {}

    static FLClientInfo parse(String text) {
        if (text.length() > LONGEST) {
            throw Refusal.tooLarge("the FLClientInfo has %d characters; send %d or fewer", text.length(), LONGEST);
        }
        FLClientInfo.Builder message = FLClientInfo.newBuilder();
        try {
            PARSER.merge(Texts.decode(text.getBytes(UTF_8)), message);
        } catch (TextFormat.ParseException fault) {
            throw Refusal.malformed(
                    "the body is not Paddle's FLClientInfo in text format (%.300s); send JSON as application/json",
                    fault.getMessage());
        }
        if (message.getDeviceType().indexOf('\0') >= 0) {
            throw Refusal.invalid("device_type cannot hold a NUL character");
        }
        return message.build();
    }

    /** The message has no place for samples and labels, so those that were {@code known} stay. */
    static ClientInfo info(FLClientInfo message, ClientInfo known) {
        return new ClientInfo(
                message.hasDeviceType() ? message.getDeviceType() : known.deviceType(),
                message.hasComputeCapacity() ? Double.valueOf(message.getComputeCapacity()) : known.computeCapacity(),
                message.hasBandwidth() ? Double.valueOf(message.getBandwidth()) : known.bandwidth(),
                known.samples(),
                known.labels());
    }

    /** A loss that is not finite means that training diverged, and is a failure. */
    static TrainingResult result(FLClientInfo message, int round, @Nullable Integer samples, @Nullable Double seconds) {
        LocalTrainingResult result = message.getLocalTrainingResult();
        if (!Double.isFinite(result.getLoss())) {
            return TrainingResult.failure(round, "the loss is " + result.getLoss() + "; try a lower learning rate");
        }
        return new TrainingResult(
                round,
                result.hasLoss() ? result.getLoss() : null,
                null,
                result.hasAcc() ? result.getAcc() : null,
                samples,
                seconds,
                null,
                null);
    }

    /** Always names the state, as Paddle reads a reply without one as JOIN. */
    static String print(String id, Strategy strategy) {
        StringBuilder flags = new StringBuilder("--round=" + strategy.round());
        addSeconds(flags, "time_left", strategy.timeLeft());
        addSeconds(flags, "retry_after", strategy.retryAfter());
        addSeconds(flags, "heartbeat_interval", strategy.heartbeatInterval());
        if (strategy.model() != null) {
            // Last, as an address may hold spaces.
            flags.append(" --model=").append(strategy.model());
        }
        FLStrategy.Builder message = FLStrategy.newBuilder()
                .setIterationNum(strategy.iterationNum())
                .setNextState(strategy.nextState().name())
                .setInitGflags(flags.toString());
        if (id.matches("\\d{1,20}") && new BigInteger(id).bitLength() <= Long.SIZE) {
            message.setClientId(Long.parseUnsignedLong(id));
        }
        return TextFormat.printer().printToString(message);
    }

    private static void addSeconds(StringBuilder flags, String name, @Nullable Duration value) {
        if (value != null) {
            flags.append(String.format(Locale.ROOT, " --%s=%.3f", name, value.toMillis() / 1000.0));
        }
    }
}
