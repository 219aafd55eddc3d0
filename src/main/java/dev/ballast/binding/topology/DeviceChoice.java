package dev.ballast.binding.topology;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Works out which devices a process that is about to start will use. */
public final class DeviceChoice {
    public static final String LOCAL_RANK = "LOCAL_RANK";

    /** Each variable picks from what the one before it left. */
    private static final Map<Vendor, List<String>> VISIBILITY = Map.of(
            Vendor.ASCEND, List.of("ASCEND_RT_VISIBLE_DEVICES"),
            Vendor.NVIDIA, List.of("CUDA_VISIBLE_DEVICES"),
            Vendor.AMD, List.of("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"));

    private DeviceChoice() {}

    /** The ids asked for, or else the device of LOCAL_RANK, or else all that the environment leaves visible. */
    public static List<Integer> choose(List<Device> devices, List<Integer> asked, Map<String, String> env) {
        if (!asked.isEmpty()) {
            return check(devices, asked);
        }
        List<Device> visible = visible(devices, env);
        String rank = env.get(LOCAL_RANK);
        // Some launchers give each rank its one device and still count the ranks.
        if (rank == null || visible.size() == 1) {
            return ids(visible);
        }
        int position = position(rank);
        if (position < 0 || position >= visible.size()) {
            throw Refusal.invalid(
                    "LOCAL_RANK is '%.50s', but the process sees %s; name the device instead",
                    rank, Words.count(visible.size(), "device"));
        }
        return List.of(visible.get(position).id());
    }

    /** Refuses an id that no device has. */
    public static List<Integer> check(List<Device> devices, List<Integer> asked) {
        List<Integer> known = ids(devices);
        for (int id : asked) {
            if (!known.contains(id)) {
                throw Refusal.invalid("there is no device %d; this host shows %s", id, Words.naming("device", known));
            }
        }
        return asked;
    }

    private static List<Device> visible(List<Device> devices, Map<String, String> env) {
        List<Device> visible = devices.stream()
                .sorted(Comparator.comparingInt(device -> requireNonNullElse(device.logical(), device.id())))
                .toList();
        for (String name : requireNonNull(VISIBILITY.get(devices.get(0).vendor()))) {
            // HIP also obeys CUDA's variable, where its own is not set.
            String variable = name.startsWith("HIP") && !env.containsKey(name) ? "CUDA_VISIBLE_DEVICES" : name;
            String list = env.get(variable);
            if (list != null) {
                List<Device> from = visible;
                visible = Stream.of(list.split(","))
                        .map(entry -> pick(from, variable, entry.strip()))
                        .toList();
            }
        }
        if (visible.isEmpty()) {
            throw Refusal.invalid("the environment leaves no device visible; name the device instead");
        }
        return visible;
    }

    private static Device pick(List<Device> from, String variable, String entry) {
        int position = position(entry);
        if (position >= 0 && position < from.size()) {
            return from.get(position);
        }
        List<Device> byUuid = from.stream()
                .filter(device -> !entry.isEmpty()
                        && device.uuid() != null
                        && device.uuid().startsWith(entry))
                .toList();
        if (byUuid.size() != 1) {
            throw Refusal.invalid(
                    "%s holds '%.60s', which picks none of the %s; name the device instead",
                    variable, entry, Words.count(from.size(), "device"));
        }
        return byUuid.get(0);
    }

    private static int position(String text) {
        return text.strip().matches("\\d{1,9}") ? Integer.parseInt(text.strip()) : -1;
    }

    private static List<Integer> ids(List<Device> devices) {
        return devices.stream().map(Device::id).toList();
    }
}
