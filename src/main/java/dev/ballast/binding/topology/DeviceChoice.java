package dev.ballast.binding.topology;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
        String listed = env.get("CUDA_VISIBLE_DEVICES");
        if (listed == null ? rank != null : listed.matches("\\s*\\d.*")) {
            requireKnownOrder(devices, env);
        }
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

    /** CUDA counts the fastest card first unless told otherwise, and the tool does not say which that is. */
    private static void requireKnownOrder(List<Device> devices, Map<String, String> env) {
        List<String> models = devices.stream()
                .filter(device -> device.vendor() == Vendor.NVIDIA)
                .flatMap(device -> Stream.ofNullable(device.name()))
                .distinct()
                .toList();
        if (models.size() > 1 && !"PCI_BUS_ID".equals(env.get("CUDA_DEVICE_ORDER"))) {
            throw Refusal.invalid(
                    "this host mixes %s, which CUDA counts in an order of its own; set CUDA_DEVICE_ORDER=PCI_BUS_ID, or name the device",
                    Words.list(models));
        }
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
                visible = pickAll(visible, variable, list);
            }
        }
        return visible;
    }

    /** The runtimes end a list at its first entry that picks no device, so "0,2,-1,1" leaves two. */
    private static List<Device> pickAll(List<Device> from, String variable, String list) {
        List<Device> picked = new ArrayList<>();
        for (String entry : list.split(",", -1)) {
            Device device = pick(from, variable, entry.strip());
            if (device == null || (picked.contains(device) && variable.startsWith("ROCR"))) {
                break;
            }
            if (!picked.contains(device)) {
                picked.add(device);
            } else if (device.vendor() != Vendor.AMD) {
                throw Refusal.invalid(
                        "%s is '%.60s', which the runtime refuses for naming a device twice", variable, list);
            }
        }
        if (picked.isEmpty()) {
            throw Refusal.invalid(
                    "%s is '%.60s', which picks none of the %s; name the device instead",
                    variable, list, Words.count(from.size(), "device"));
        }
        return picked;
    }

    private static @Nullable Device pick(List<Device> from, String variable, String entry) {
        String upperCase = entry.toUpperCase(Locale.ROOT);
        if (!upperCase.startsWith("GPU-") && !upperCase.startsWith("MIG-")) {
            int position = position(entry);
            return position >= 0 && position < from.size() ? from.get(position) : null;
        }
        List<Device> byUuid = from.stream()
                .filter(device -> device.uuid() != null
                        && device.uuid().toUpperCase(Locale.ROOT).startsWith(upperCase))
                .toList();
        if (byUuid.isEmpty()
                && (upperCase.startsWith("MIG-") || from.stream().anyMatch(device -> device.uuid() == null))) {
            throw Refusal.invalid(
                    "%s holds '%.60s', and the tool does not say which device that is; name the device instead",
                    variable, entry);
        }
        return byUuid.size() == 1 ? byUuid.get(0) : null;
    }

    private static int position(String text) {
        return text.strip().matches("\\d{1,9}") ? Integer.parseInt(text.strip()) : -1;
    }

    private static List<Integer> ids(List<Device> devices) {
        return devices.stream().map(Device::id).toList();
    }
}
