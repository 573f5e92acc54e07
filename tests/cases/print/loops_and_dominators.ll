; Two edges to one block are two exit edges, and one unique exit block.
; ARGS: -passes=print<loops>,print<domtree>
define void @f(i8 %x, i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 %c, label %inner, label %latch, !llvm.loop !0
latch:
  switch i8 %x, label %outer [ i8 1, label %left  i8 2, label %left ]
left:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
}
!0 = distinct !{!0, !{!"llvm.loop.unroll.full"}}
; STDERR: Loop at depth 1 containing: %outer<header>,%inner,%latch<latch><exiting>
; STDERR-NEXT: preheader: %entry
; STDERR-NEXT: exiting blocks: %latch{{$}}
; STDERR-NEXT: exit edges: %latch -> %left, %latch -> %left
; STDERR-NEXT: unique exit blocks: %left{{$}}
; STDERR: Loop at depth 2 containing: %inner<header><latch><exiting>
; STDERR: hints: !{!"llvm.loop.unroll.full"}
; STDERR-NEXT: a cycle with several entries
; STDERR: [5] %left
; STDERR-COUNT-2: [6] %
