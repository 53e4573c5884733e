package io.verbs4j.cli.measure;

import com.google.gson.JsonObject;
import io.verbs4j.model.Gid;

/**
 * Where this end of a test ran, with what was chosen for it.
 *
 * @param gidIndex -1 if the port has no GID
 * @param inline the largest message that went inline
 */
public record ChosenPort(String device, String provider, int port, int gidIndex, Gid gid, int mtu, int inline) {
    JsonObject toJson() {
        JsonObject json = new JsonObject();
        json.addProperty("device", device);
        json.addProperty("port", port);
        json.addProperty("gid_index", gidIndex);
        json.addProperty("gid", gid.toString());
        return json;
    }

    @Override
    public String toString() {
        return device + " port " + port + ", GID " + gidIndex + " (" + gid + "), MTU " + mtu + ", inline " + inline;
    }
}
