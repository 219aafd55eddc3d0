package dev.ballast.binding.node;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.Consumer;

/**
 * Catches the signals that schedulers send to a job. The JDK's only way is sun.misc.Signal, which it exports for this
 * purpose; it is reached by reflection because javac warns of any direct use, and cannot be told not to.
 */
final class Signals {
    private static final List<String> CAUGHT = List.of("TERM", "INT", "HUP", "USR1", "USR2");

    private Signals() {}

    /** For the rest of the JVM's life. A signal that was ignored at start, as under nohup, stays ignored. */
    static void onEach(Consumer<String> action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            Method handle = signal.getMethod("handle", signal, handler);
            MethodHandle accept = MethodHandles.publicLookup()
                    .findVirtual(Consumer.class, "accept", MethodType.methodType(void.class, Object.class))
                    .bindTo(action);
            for (String name : CAUGHT) {
                MethodHandle named = MethodHandles.dropArguments(accept.bindTo(name), 0, signal);
                handle.invoke(
                        null,
                        signal.getConstructor(String.class).newInstance(name),
                        MethodHandleProxies.asInterfaceInstance(handler, named));
            }
        } catch (ReflectiveOperationException unavailable) {
            throw new NodeFailure(
                    "this JVM cannot pass signals on to a command; run it without -Xrs (" + unavailable + ")");
        }
    }
}
