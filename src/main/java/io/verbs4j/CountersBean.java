package io.verbs4j;

import io.verbs4j.internal.base.Log;
import io.verbs4j.model.PortCounter;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueueCounters;
import io.verbs4j.model.RdmaException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.management.Attribute;
import javax.management.AttributeList;
import javax.management.AttributeNotFoundException;
import javax.management.DynamicMBean;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;
import javax.management.ReflectionException;

/**
 * The counters of every open port and queue pair, each an attribute of type {@code long}: {@code DEVICE.portN.NAME} and
 * {@code DEVICE.qpN.NAME}. They are read when a client asks, so objects may come and go at no cost.
 */
final class CountersBean implements DynamicMBean {
    private static Map<String, Long> read() {
        Map<String, Long> values = new LinkedHashMap<>();
        for (Device device : OpenDevices.snapshot()) {
            try {
                addPorts(device, values);
                addQueuePairs(device, values);
            } catch (IllegalStateException | RdmaException e) {
                Log.debug("a device was closed or removed while its counters were read", e);
            }
        }
        return values;
    }

    private static void addPorts(Device device, Map<String, Long> values) {
        for (PortInfo port : device.context.info.ports()) {
            for (PortCounter counter : device.counters(port.number())) {
                values.put(device.name() + ".port" + port.number() + "." + counter.name(), counter.value());
            }
        }
    }

    private static void addQueuePairs(Device device, Map<String, Long> values) {
        device.context.locked(() -> {
            for (WorkQueue queue : device.context.queues) {
                QueuePair pair = queue.queuePair;
                String prefix = device.name()
                        + (pair == null ? ".shared" : ".qp" + pair.number())
                        + (queue instanceof SendQueue ? ".send_" : ".receive_");
                QueueCounters counters = queue.counters();
                // Queues that have no number are added up: shared ones, and on some devices all.
                values.merge(prefix + "requests", counters.requests(), Long::sum);
                values.merge(prefix + "bytes", counters.bytes(), Long::sum);
                values.merge(prefix + "failures", counters.failures(), Long::sum);
            }
        });
    }

    @Override
    public Object getAttribute(String name) throws AttributeNotFoundException {
        return Optional.ofNullable(read().get(name)).orElseThrow(() -> new AttributeNotFoundException(name));
    }

    @Override
    public AttributeList getAttributes(String[] names) {
        Map<String, Long> values = read();
        return new AttributeList(Stream.of(names)
                .filter(values::containsKey)
                .map(name -> new Attribute(name, values.get(name)))
                .toList());
    }

    @Override
    public void setAttribute(Attribute attribute) throws AttributeNotFoundException {
        throw new AttributeNotFoundException("counters are read-only");
    }

    @Override
    public AttributeList setAttributes(AttributeList attributes) {
        return new AttributeList();
    }

    @Override
    public Object invoke(String operation, Object[] arguments, String[] signature) throws ReflectionException {
        throw new ReflectionException(new NoSuchMethodException(operation));
    }

    @Override
    public MBeanInfo getMBeanInfo() {
        MBeanAttributeInfo[] attributes = read().keySet().stream()
                .map(name -> new MBeanAttributeInfo(name, "long", "A total", true, false, false))
                .toArray(MBeanAttributeInfo[]::new);
        return new MBeanInfo(getClass().getName(), "Counters of ports and queue pairs", attributes, null, null, null);
    }
}
