package dev.ballast.binding.node;

import dev.ballast.binding.topology.CpuSet;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** A process as /proc showed it. Its start time tells it from a later one with the same pid. */
record LinuxProcess(int pid, String name, int parent, long startTime) {
    private static final Path PROC = Path.of("/proc");
    private static final Pattern DEVICE_FILE = Pattern.compile("/dev/(davinci|devmm_svm|hisi_hdc|nvidia|kfd).*");

    /** The kernel's fixed name for the pid namespace that it boots with. */
    private static final String HOST_PID_NAMESPACE = "pid:[4026531836]";

    // Fields of /proc/PID/stat, counted from the one after the name.
    private static final int STATE = 0;
    private static final int PARENT = 1;
    private static final int GROUP = 2;
    private static final int FOREGROUND_GROUP = 5;
    private static final int START_TIME = 19;

    /** Empty when it has ended, or when the number is a thread's. */
    static Optional<LinuxProcess> find(int pid) {
        return read(pid).filter(process -> status(process.folder(), "Tgid").equals(String.valueOf(pid)));
    }

    static LinuxProcess self() {
        return find((int) ProcessHandle.current().pid())
                .orElseThrow(() -> new NodeFailure("binding needs Linux, with /proc mounted"));
    }

    static List<LinuxProcess> all() {
        return KernelFiles.numbered(PROC, "").stream()
                .flatMap(pid -> read(pid).stream())
                .toList();
    }

    static boolean seesHostPids() {
        return KernelFiles.linkTarget(PROC.resolve("self/ns/pid")).equals(HOST_PID_NAMESPACE);
    }

    static int callingThread() {
        return Integer.parseInt(status(PROC.resolve("thread-self"), "Pid"));
    }

    static CpuSet maskOfCallingThread() {
        return mask(PROC.resolve("thread-self"));
    }

    private static Optional<LinuxProcess> read(int pid) {
        String stat = KernelFiles.read(PROC.resolve(pid + "/stat"));
        List<String> fields = fieldsOf(stat);
        if (fields.size() <= START_TIME || Set.of("Z", "X").contains(fields.get(STATE))) {
            return Optional.empty();
        }
        String name = stat.substring(stat.indexOf('(') + 1, stat.lastIndexOf(')'));
        return Optional.of(new LinuxProcess(
                pid, name, Integer.parseInt(fields.get(PARENT)), Long.parseLong(fields.get(START_TIME))));
    }

    /** The name is in parentheses, and may itself hold blanks and parentheses. */
    private static List<String> fieldsOf(String stat) {
        return List.of(stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1));
    }

    boolean isAlive() {
        return read(pid).filter(now -> now.startTime == startTime).isPresent();
    }

    /** The real user id. Empty once the process has ended. */
    String user() {
        return status(folder(), "Uid").split("\\s", 2)[0];
    }

    Collection<CpuSet> threadMasks() {
        return KernelFiles.list(folder().resolve("task")).stream()
                .map(LinuxProcess::mask)
                .filter(mask -> !mask.isEmpty())
                .toList();
    }

    String cgroups() {
        return KernelFiles.read(folder().resolve("cgroup"));
    }

    String program() {
        return KernelFiles.read(folder().resolve("cmdline")).split("\0", 2)[0];
    }

    boolean startedWith(String variable, String value) {
        return KernelFiles.read(folder().resolve("environ")).contains(variable + "=" + value);
    }

    boolean holdsDeviceFile() {
        return KernelFiles.list(folder().resolve("fd")).stream()
                .map(KernelFiles::linkTarget)
                .anyMatch(DEVICE_FILE.asMatchPredicate());
    }

    /** Whether a terminal's Ctrl-C reaches it. */
    boolean isInForeground() {
        List<String> fields = fieldsOf(KernelFiles.read(folder().resolve("stat")));
        return fields.size() > FOREGROUND_GROUP && fields.get(GROUP).equals(fields.get(FOREGROUND_GROUP));
    }

    private Path folder() {
        return PROC.resolve(String.valueOf(pid));
    }

    private static CpuSet mask(Path task) {
        return CpuSet.parse(status(task, "Cpus_allowed_list"));
    }

    private static String status(Path task, String key) {
        return KernelFiles.read(task.resolve("status"))
                .lines()
                .filter(line -> line.startsWith(key + ":"))
                .map(line -> line.substring(key.length() + 1).strip())
                .findFirst()
                .orElse("");
    }
}
