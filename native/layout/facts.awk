# Reads `meanings` and then Java sources, and writes one FACT line of C for each number in them.
#
#   a constant in a @CName class       is the offset of that field, or SIZE
#   any other numeric constant         is the C constant of the same name
#   getInt(... Class.FIELD) and so on  says how wide the field is
#
# `meanings` overrides each of these. A name that C does not know stops the probe from compiling.

function fact(name, java, c) {
  if (name in meaning) { c = meaning[name]; used[name] = 1 }
  if (c != "-" && !seen[name]++) print "FACT(\"" name "\", " java ", " c ")"
}

function field_of(name) {
  gsub(/__/, ".", name)
  return tolower(name)
}

function constant(text,    name, value) {
  sub(/.*static final [a-z]+ /, "", text)
  name = value = text
  sub(/[ ;].*/, "", name)
  sub(/^[^=]*= */, "", value)
  sub(/;.*/, "", value)
  # Only a literal can be a copy of a header's number. The rest is worked out from those, or at run time.
  if (value ~ /(^|[^0-9A-Za-z_])[A-Z][A-Za-z]/ && !struct && class != "Constants") return
  gsub(/_/, "", value)
  if (!struct) return fact(class "." name, value, name)
  fact(class "." name, value, name == "SIZE" ? "sizeof(" struct ")" : "offsetof(" struct ", " field_of(name) ")")
  if (name != "SIZE") member[class "." name] = "((" struct " *)0)->" field_of(name)
}

function accesses(text,    call, bytes, rest) {
  while (match(text, /\.(get|put)(Byte|Short|Char|Int|Long)?\(([^,()]|\([^()]*\))*[A-Z][A-Za-z]+\.[A-Z_0-9]+[,)]/)) {
    call = substr(text, RSTART, RLENGTH)
    rest = substr(text, RSTART + RLENGTH)
    text = substr(text, RSTART + 1)
    if (call ~ /^\.(get|put)\(.*,$/ && rest !~ /^ \(byte\)/) continue  # an array
    if (rest ~ /^ pair\(/) continue                                    # two fields in one store
    bytes = call ~ /^....Long/ ? 8 : call ~ /^....Int/ ? 4 : call ~ /^....(Short|Char)/ ? 2 : 1
    match(call, /[A-Za-z]+\.[A-Z_0-9]+.$/)
    access[++access_count] = substr(call, RSTART, RLENGTH - 1) "/" bytes
  }
}

FILENAME !~ /\.java$/ {
  if (NF && $1 !~ /^#/) { name = $1; sub(/^[^ ]+ +/, ""); sub(/ *#.*/, ""); meaning[name] = $0 }
  next
}
FNR == 1 { class = FILENAME; gsub(/.*\/|\.java/, "", class); struct = "" }
/^ *@CName\(/ { split($0, quoted, "\""); struct = "struct " quoted[2] }
struct && / class / { class = $0; sub(/.* class /, "", class); sub(/ .*/, "", class) }
/static final (byte|short|char|int|long) / {
  while ($0 !~ /;/ && (getline more) > 0) $0 = $0 more
  constant($0)
}
{ accesses($0) }

END {
  for (i = 1; i <= access_count; i++) {
    split(access[i], parts, "/")
    if (parts[1] in member) fact(access[i], parts[2], "sizeof(" member[parts[1]] ")")
  }
  for (name in meaning) if (!(name in used) && meaning[name] != "-") print "#error meanings has " name ", which Java lacks"
}
