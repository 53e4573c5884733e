package io.verbs4j;

import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The multicast groups that a UD queue pair receives. Runs under the device's lock. */
final class MulticastGroups {
    /** The two steps of receiving a group, each of which is undone only if it was taken. */
    private static final class Group {
        final Gid gid;
        final int lid;
        boolean attached;

        @Nullable
        NativeObject membership;

        Group(Gid gid, int lid) {
            this.gid = gid;
            this.lid = lid;
        }
    }

    private final QueuePair queuePair;
    private final List<Group> groups = new ArrayList<>(0);

    MulticastGroups(QueuePair queuePair) {
        this.queuePair = queuePair;
    }

    private Optional<Group> find(Gid gid, int lid) {
        return groups.stream()
                .filter(group -> group.gid.equals(gid) && group.lid == lid)
                .findFirst();
    }

    void attach(Gid gid, int lid, @Nullable GidEntry source) {
        if (find(gid, lid).isPresent()) {
            return;
        }
        Group group = new Group(gid, lid);
        groups.add(group);
        try {
            group.membership = source == null ? null : queuePair.context.device.joinGroup(source, gid);
            queuePair.pair.attach(gid, lid);
            group.attached = true;
        } catch (RuntimeException | Error e) {
            leave(group);
            throw e;
        }
    }

    void detach(Gid gid, int lid) {
        leave(find(gid, lid)
                .orElseThrow(() -> new IllegalArgumentException(queuePair + " is not attached to the group " + gid)));
    }

    void detachAll() {
        List.copyOf(groups).forEach(group -> Resource.retryOnce(() -> leave(group)));
    }

    private void leave(Group group) {
        if (group.attached) {
            queuePair.pair.detach(group.gid, group.lid);
            group.attached = false;
        }
        if (group.membership != null) {
            group.membership.destroy();
        }
        groups.remove(group);
    }
}
