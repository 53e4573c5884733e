package io.verbs4j.internal.spi;

import io.verbs4j.model.RdmaException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Several back ends as one. A back end that is not installed counts only if no other has a device. */
public record CombinedProvider(List<Provider> parts) implements Provider {
    /** Returns each device's back end, in the order of the parts. */
    private Map<String, Provider> devices() {
        Map<String, Provider> devices = new LinkedHashMap<>();
        List<RdmaException> problems = new ArrayList<>();
        for (Provider part : parts) {
            try {
                part.deviceNames().forEach(name -> devices.put(name, part));
            } catch (RdmaException e) {
                problems.add(e);
            }
        }
        if (devices.isEmpty() && !problems.isEmpty()) {
            // The trouble of a back end that is installed says more than the absence of another.
            problems.sort(Comparator.comparing(problem -> problem.reason() == RdmaException.Reason.NO_LIBRARY));
            throw new RdmaException(
                    problems.get(0).reason(),
                    problems.stream().map(RdmaException::getMessage).collect(Collectors.joining("; ")),
                    problems.get(0));
        }
        return devices;
    }

    private Stream<Provider> withDevices() {
        return devices().values().stream().distinct();
    }

    @Override
    public List<String> deviceNames() {
        return List.copyOf(devices().keySet());
    }

    @Override
    public Optional<String> deviceWith(InetAddress own) {
        return withDevices().flatMap(part -> part.deviceWith(own).stream()).findFirst();
    }

    @Override
    public String deviceTowards(InetAddress peer, long deadline) throws InterruptedException {
        RdmaException problem = Provider.noRoute(peer);
        for (Provider part : withDevices().toList()) {
            try {
                return part.deviceTowards(peer, deadline);
            } catch (RdmaException e) {
                problem = e;
            }
        }
        throw problem;
    }

    @Override
    public NativeDevice open(String name) {
        Provider owner = devices().get(name);
        if (owner == null) {
            throw new RdmaException(RdmaException.Reason.NO_DEVICE, "there is no RDMA device named " + name);
        }
        return owner.open(name);
    }

    @Override
    public void forgetRemovedDevices() {
        parts.forEach(Provider::forgetRemovedDevices);
    }
}
