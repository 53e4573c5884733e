package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** Each break that japicmp finds in an exported package must be named by an upgrade step of the changelog. */
final class ApiCheck {
    @Test
    void everyBreakHasItsUpgradeStep(@TempDir Path folder) throws Exception {
        Build old = Build.lastRelease();
        Path report = folder.resolve("report.xml");
        String dependencies = Build.CURRENT.classPath();
        Build.output(
                Map.of(),
                "-cp",
                System.getProperty("verbs4j.test.japicmp"),
                "japicmp.JApiCmp",
                "-o",
                old.jar(),
                "-n",
                Build.CURRENT.jar(),
                "--old-classpath",
                old.classPath(),
                "--new-classpath",
                dependencies,
                "--include",
                "io.verbs4j",
                "--exclude",
                "io.verbs4j.cli;io.verbs4j.internal",
                "--xml-file",
                report.toString());
        Element root = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(report.toFile())
                .getDocumentElement();

        List<String> exported = Build.find(
                "exports ([\\w.]+);", Files.readString(old.root().resolve("src/main/java/module-info.java")));
        List<Element> types = below(root, "class").stream()
                .filter(type -> exported.contains(
                        type.getAttribute("fullyQualifiedName").replaceFirst("\\.[^.]*$", "")))
                .toList();
        assertThat(types).as("the types that japicmp compared").hasSizeGreaterThan(30);

        Set<String> unlisted = new TreeSet<>();
        for (Element type : types) {
            // No earlier program can use a new type, whatever japicmp says of the interfaces that it implements.
            if (type.getAttribute("changeStatus").equals("NEW")) {
                continue;
            }
            String name = type.getAttribute("fullyQualifiedName")
                    .replaceFirst(".*\\.", "")
                    .replace('$', '.');
            for (Element change : below(type, "compatibilityChange")) {
                if (change.getAttribute("binaryCompatible").equals("true")
                        && change.getAttribute("sourceCompatible").equals("true")) {
                    continue;
                }
                if (change.getAttribute("type").equals("SUPERCLASS_REMOVED") && hadHiddenSuperclass(type, types)) {
                    continue;
                }
                // A type that is gone takes its members with it, and needs only one step.
                String member = type.getAttribute("changeStatus").equals("REMOVED") ? "" : memberOf(change);
                if (!isListed(name, member)) {
                    unlisted.add(name + (member.isEmpty() ? "" : "." + member) + ": " + change.getAttribute("type"));
                }
            }
        }
        assertThat(unlisted)
                .as("breaks that no step under \"### Upgrade\" in CHANGELOG.md names")
                .isEmpty();
    }

    /** No program can name a superclass that is not public. Members that go with it are reported by themselves. */
    private static boolean hadHiddenSuperclass(Element type, List<Element> publicTypes) {
        String name = below(type, "superclass").get(0).getAttribute("superclassOld");
        return name.startsWith("io.verbs4j.")
                && publicTypes.stream()
                        .noneMatch(
                                each -> each.getAttribute("fullyQualifiedName").equals(name));
    }

    /** Says whether an upgrade step names a type, or a member of it if that is not empty. */
    static boolean isListed(String type, String member) throws IOException {
        return upgradeSteps().stream().anyMatch(step -> names(step, type, member));
    }

    /** Returns the items of the newest release's upgrade list. */
    private static List<String> upgradeSteps() throws IOException {
        String newest = Files.readString(Path.of("CHANGELOG.md")).split("(?m)^## ", -1)[1];
        return Build.find("(?ms)^### Upgrade\n(.*?)(?=^### |\\z)", newest).stream()
                .flatMap(list -> Stream.of(list.split("(?m)^- ", -1)))
                .toList();
    }

    /** A step names a member if its code spans have both the type and the member, and a type if one has it without a member. */
    private static boolean names(String step, String type, String member) {
        String code = String.join(" ", Build.find("`([^`]*)`", step));
        return member.isEmpty()
                ? has(code, Pattern.quote(type) + "(?!\\.\\w)")
                : has(code, Pattern.quote(type)) && has(code, Pattern.quote(member));
    }

    private static boolean has(String text, String word) {
        return Pattern.compile("\\b" + word + "\\b").matcher(text).find();
    }

    /** Returns the method or field that a change is about, or "" for a constructor or the type itself. */
    private static String memberOf(Element change) {
        for (Element at = change; !at.getTagName().equals("class"); at = (Element) at.getParentNode()) {
            if (at.getTagName().equals("method") || at.getTagName().equals("field")) {
                return at.getAttribute("name");
            }
        }
        return "";
    }

    private static List<Element> below(Element parent, String tag) {
        NodeList nodes = parent.getElementsByTagName(tag);
        return IntStream.range(0, nodes.getLength())
                .mapToObj(index -> (Element) nodes.item(index))
                .toList();
    }
}
