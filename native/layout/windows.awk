# Reads the Java sources of a Windows binding, and writes one FACT line of C for each number in them.
#
#   // C: A; B            the numbers on this line, or on the next if the comment stands alone, equal these C expressions.
#                         STRUCT.field is that field's offset
#   NAME(7, "I::Method")  is a vtable slot
#
# An int constant that has neither such a comment nor "// not from C" is an error.

function fact(java, c) {
  if (c ~ /^[A-Z0-9_]+\./) { sub(/\./, ", ", c); c = "offsetof(" c ")" }
  print "FACT(" java ", " c ", \"" FILENAME ":" FNR "\");"
}

function fail(why) { print "#error " FILENAME ":" FNR " " why }

function compare(code, expressions,    wanted, count, found, number) {
  count = split(expressions, wanted, /; /)
  for (found = 0; match(code, /[ (]-?(0x[0-9A-Fa-f]+|[0-9]+)[ ,;)]/); code = substr(code, RSTART + RLENGTH - 1)) {
    number = substr(code, RSTART + 1, RLENGTH - 2)
    if (++found <= count) fact(number, wanted[found])
  }
  if (found != count) fail("has " found " numbers for " count " expressions")
}

carried { compare($0, carried); carried = ""; next }
/\/\/ C: / {
  split($0, halves, "// C: ")
  if (halves[1] ~ /[^ ]/) compare(halves[1], halves[2]); else carried = halves[2]
  next
}
/^ *[A-Z_]+\([0-9]+, "[A-Za-z0-9]+::/ {
  split($0, parts, /[(,"]|::/)
  fact(parts[2], "SLOT(" parts[4] ", " parts[5] ")")
}
/static final int [A-Z_0-9]+ = -?[0-9][0-9A-Fa-fx]*;/ && !/\/\/ not from C/ { fail("does not say what its number is in C") }
