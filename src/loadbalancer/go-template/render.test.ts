import { expect, test } from "vitest";
import { renderTemplate } from "./render.js";

const data = {
  Port: "6443",
  IPv6: false,
  Servers: new Map([
    ["b", { Address: "fd00::2", Weight: 0 }],
    ["a", { Address: "127.0.0.2", Weight: 100 }],
  ]),
  None: new Map(),
  List: ["x", "y"],
};
const functions = {
  JoinHostPort(host, port) {
    if (typeof port !== "string") throw new Error("the port is not a string");
    return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
  },
};
const render = (text) => renderTemplate(text, data, { source: "lb", functions });

test.each([
  [
    "{{range $k, $v := .Servers}}\n{{$k}} {{JoinHostPort $v.Address $.Port}}\n{{- end}}",
    "\na 127.0.0.2:6443\nb [fd00::2]:6443",
  ],
  ["a {{ if .IPv6 -}} six {{- else -}} four {{- end }} b", "a four b"],
  ["a \n{{- /* one\ntwo */ -}}\n b{{/* }} */}} {{-3}} {{3  -}} c", "ab -3 3c"],
  ["{{range .None}}x{{else}}none{{end}} {{range $v := .List}}{{$v}}{{.}}{{end}}", "none xxyy"],
  ["{{range $i := 9}}{{if eq $i 1}}{{continue}}{{else if gt $i 3}}{{break}}{{end}}{{$i}}{{end}}", "023"],
  ["{{with .None}}a{{else with $s := .Servers.a}}{{.Weight}} {{$s.Address}}{{end}}", "100 127.0.0.2"],
  ["{{$n := 1}}{{range .List}}{{$n = .}}{{end}}{{$n}}{{if true}}{{$n := 2}}{{$n}}{{end}}{{$n}}", "y2y"],
  ['{{.Port | JoinHostPort "h" | printf "%s!"}} {{(index .Servers "a").Weight}}', "h:6443! 100"],
  [
    '{{.Servers.c}} {{index .Servers "c"}} {{index .List 1}} {{index "é" 0}} {{len "é"}} {{len .Servers}}',
    "<no value> { 0} y 195 2 2",
  ],
  ["{{.Servers}} {{.List}}", "map[a:{127.0.0.2 100} b:{fd00::2 0}] [x y]"],
  ['{{and 1 0 (len 1)}} {{or "" "b" (len 1)}} {{0 | and 1}} {{not .None}}', "0 b 0 true"],
  [
    '{{eq 1 2 1}} {{ne "a" "a"}} {{lt "B" "a"}} {{le 1.5 1.5}} {{ge 1 2}} {{eq .IPv6 false}}',
    "true false true true false true",
  ],
  [
    "{{0x1F}} {{0o17}} {{017}} {{0b11}} {{1_000}} {{1.0}} {{.5}} {{1e6}} {{1e-5}} {{0x1.8p1}} {{'a'}} {{'\\n'}}",
    "31 15 15 3 1000 1 0.5 1e+06 1e-05 3 97 10",
  ],
  ['{{"\\t\\"\\x41\\101\\u00e9\\xc3\\xa9}}"}}{{`\\n\n`}}', '\t"AAéé}}\\n\n'],
  ['{{printf "%#o %#o" 0 8}}', "0 010"],
  ['{{print 1 2 "a" 3 nil}}|{{println "a" 1}}', "1 2a3 <nil>|a 1\n"],
  [
    '{{printf "%5s|%-4d|%04d|%+d|%#x|%q|%t|%.2s|%c|%%" "a" 1 -2 3 255 "q" true "abc" 65}}',
    '    a|1   |-002|+3|0xff|"q"|true|ab|A|%',
  ],
  [
    '{{printf "%.1f %.0f %e %+v" 1.26 2.5 1234.5 .Servers.a}}',
    "1.3 2 1.234500e+03 {Address:127.0.0.2 Weight:100}",
  ],
])("renders %j", (text, output) => {
  expect(render(text)).toBe(output);
});

test.each([
  ["a\n{{.Prot}}", "lb:2: there is no field .Prot in this struct, only .Port, .IPv6"],
  ["{{.constructor}}", "no field .constructor"],
  ["{{.Port.length}}", "no field .length in this string"],
  ["\n\n{{if false}}{{toString 1}}{{end}}", 'lb:3: there is no function "toString"'],
  ["{{if true}}{{$a := 1}}{{end}}{{$a}}", "no variable $a"],
  ["\n{{range .List}}\n\n", "lb:2: this {{range}} has no {{end}}"],
  ["{{end}}", "unexpected end"],
  ["{{}}", "unexpected }}"],
  ["{{.Port", "has no }}"],
  ['{{"a}}', 'unclosed "'],
  ["{{/* a */ }}", "a comment must end"],
  ["{{break}}", "outside a range"],
  ["{{.Port 1}}", "only a function"],
  ["{{range .Port}}{{end}}", "cannot range over string"],
  ["{{eq .Port 6443}}", "cannot compare string with int"],
  ["{{index .List 2}}", "out of range"],
  ["{{not}}", "not takes 1"],
  ['{{JoinHostPort "a" 1}}', "lb:1: JoinHostPort: the port is not a string"],
  ['{{printf "%d" .Port}}', "%d is not supported for string"],
  ['{{printf "%5v" .List}}', "%5v is not supported for slice"],
  ['{{define "a"}}{{end}}', '"define" is not supported'],
  ["{{slice .List 1}}", '"slice" is not supported'],
  ["{{2i}}", "complex numbers are not supported"],
  ["{{range 1000000000000}}{{end}}", "too many steps"],
  [`{{range 9999}}${"x".repeat(200)}{{end}}`, "more than 1 MiB"],
  ['{{$a := "x"}}{{range 99}}{{$a = print $a $a}}{{end}}', "too many steps"],
  ['{{printf "%999999999d" 1}}', "more than 1 MiB"],
  [`{{${"(".repeat(50_000)}}}`, "nested more than"],
  ["{{if 1}}".repeat(50_000), "nested more than"],
])("refuses template %#", (text, message) => {
  expect(() => render(text)).toThrow(
    expect.objectContaining({
      code: "InvalidInput",
      retryable: false,
      message: expect.stringContaining(message),
    }),
  );
});
