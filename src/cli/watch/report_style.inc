R"css(
:root { color-scheme: light dark; --page: #f5f5f3; --card: #fff; --line: #dfdfdb; --text: #1b1d21; --muted: #62666e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #131417; --card: #1c1e22; --line: #31343a; --text: #e8e9ec; --muted: #9ca1ab; }
}
.c0 { --colour: #4a7be8; } .c1 { --colour: #d8604c; } .c2 { --colour: #2fa583; }
.c3 { --colour: #e0a030; } .c4 { --colour: #b48be0; }
* { box-sizing: border-box; margin: 0; }
body {
  max-width: 76rem; margin: auto; padding: 1.5rem clamp(0.75rem, 3vw, 2rem);
  background: var(--page); color: var(--text); font: 0.9375rem/1.45 system-ui, sans-serif; overflow-wrap: anywhere;
}
ul, ol { padding: 0; list-style: none; }
header { display: flex; flex-wrap: wrap; align-items: baseline; justify-content: space-between; gap: 0 1rem; }
h1 { font-size: 1.2rem; }
h2, h3 { font-size: 0.875rem; font-weight: 600; }
header p, dt, small, .axis, .notes, .topic { color: var(--muted); font-size: 0.8125rem; font-weight: 400; }
.figures { display: flex; flex-wrap: wrap; gap: 0.5rem 2.5rem; margin: 1rem 0; }
.figures div { display: flex; flex-direction: column-reverse; }
dd { font-size: 1.5rem; font-weight: 600; line-height: 1.25; }
.timeline, .events li { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.timeline { padding: 0.9rem 1.1rem 0.6rem; }
.lane { position: relative; height: 1.4rem; margin: 0.25rem 0 0.6rem; border-radius: 4px; background: var(--page); }
.lane a { position: absolute; inset-block: 0; min-width: 3px; border-radius: 3px; background: var(--colour); }
.axis { position: relative; height: 1.3rem; overflow: hidden; white-space: nowrap; }
.axis span { position: absolute; padding-left: 0.3rem; border-left: 1px solid var(--line); }
.notes li { margin-top: 0.6rem; padding-left: 0.7rem; border-left: 3px solid #b7791f; }
.events { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); gap: 0.9rem; margin-top: 1rem; }
.events li { padding-bottom: 0.7rem; overflow: hidden; }
.events li:target { outline: 3px solid var(--colour); }
.events img { display: block; width: 100%; aspect-ratio: 16 / 9; object-fit: contain; background: #000; border-bottom: 3px solid var(--colour); }
.events h3 { display: flex; flex-wrap: wrap; justify-content: space-between; padding: 0.55rem 0.8rem 0; }
.events p { padding: 0.1rem 0.8rem; font-size: 0.875rem; white-space: pre-wrap; }
)css"
