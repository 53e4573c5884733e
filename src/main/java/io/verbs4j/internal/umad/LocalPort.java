package io.verbs4j.internal.umad;

import io.verbs4j.model.Gid;

/**
 * Our port at one moment, and how it reaches the subnet manager.
 *
 * @param state as in {@code enum ibv_port_state}
 * @param managerLid 0 until a manager has found the port
 * @param partitionIndex where the port's table has the default partition, which management traffic uses
 */
record LocalPort(int state, int lid, Gid gid, int managerLid, int managerServiceLevel, int partitionIndex) {
    boolean hasManager() {
        return state >= MadConstants.IBV_PORT_ACTIVE && managerLid != 0;
    }
}
