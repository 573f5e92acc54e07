; A load that always runs keeps every fact. A speculated one keeps those that give poison and loses those that give UB.
; ARGS: -S -verify-each -passes=loop-mssa(licm)
declare void @see(i16, ptr, ptr) memory(none)
define void @always(i1 %again, ptr dereferenceable(16) align 8 %p) {
entry:
  br label %body
body:
  %count = load i16, ptr %p, align 2, !range !{i16 3, i16 40}
  %item = load ptr, ptr %p, align 8, !nonnull !{}, !noundef !{}
  call void @see(i16 %count, ptr %item, ptr %item)
  br i1 %again, label %body, label %done
done:
  ret void
}
; CHECK-LABEL: @always(
; CHECK: %count = load {{.*}} !range
; CHECK: %item = load {{.*}} !nonnull {{.*}} !noundef
; CHECK: body:
define void @sometimes(i1 %wanted, i1 %again, ptr dereferenceable(16) align 8 %p) {
entry:
  br label %body
body:
  br i1 %wanted, label %use, label %latch
use:
  %count = load i16, ptr %p, align 2, !range !{i16 3, i16 40}
  %item = load ptr, ptr %p, align 8, !nonnull !{}, !noundef !{}
  %wide = load ptr, ptr %p, align 8, !align !{i64 16}, !dereferenceable !{i64 32}
  call void @see(i16 %count, ptr %item, ptr %wide)
  br label %latch
latch:
  br i1 %again, label %body, label %done
done:
  ret void
}
; CHECK-LABEL: @sometimes(
; CHECK: %count = load i16, ptr %p, align 2, !range !{{[0-9]+$}}
; CHECK: %item = load ptr, ptr %p, align 8, !nonnull !{{[0-9]+$}}
; CHECK: %wide = load ptr, ptr %p, align 8, !align !{{[0-9]+$}}
; CHECK: body:
