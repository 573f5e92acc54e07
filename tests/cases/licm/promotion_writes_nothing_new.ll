; A loop that may never store writes the cell's first value back in its exit. That must do no harm.
; ARGS: -passes=loop-mssa(licm)
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare i1 @more() memory(none) nounwind willreturn
declare void @see(ptr captures(none))
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare noalias ptr @new(i64)
declare void @delete(ptr captures(none))

; CHECK-LABEL: @control(
; CHECK: done:
; CHECK: store i8
define void @control(i1 %wanted) {
entry:
  %cell = alloca i8
  br label %body
body:
  br i1 %wanted, label %set, label %latch
set:
  store i8 1, ptr %cell
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %body, label %done
done:
  call void @see(ptr %cell)
  ret void
}

; The other store may write the cell, as long as this one does not run.
; CHECK-LABEL: @scopes_of_a_store_that_never_runs(
; CHECK: set:
; CHECK-NEXT: store
; CHECK: done:
; CHECK-NOT: store
; CHECK: ret void
define void @scopes_of_a_store_that_never_runs(i1 %wanted) {
entry:
  %cell = alloca [128 x i8]
  br label %body
body:
  %number = phi i8 [ 0, %entry ], [ %next, %latch ]
  %other = getelementptr i8, ptr %cell, i8 %number
  store i8 %number, ptr %other, !noalias !0
  br i1 %wanted, label %set, label %latch
set:
  store i8 1, ptr %cell, !alias.scope !0
  br label %latch
latch:
  %next = add i8 %number, 1
  %again = call i1 @more()
  br i1 %again, label %body, label %done
done:
  ret void
}

; Only the first four bytes are writable. The rest may be read-only.
; CHECK-LABEL: @past_the_writable_bytes(
; CHECK: set:
; CHECK-NEXT: store
; CHECK: done:
; CHECK-NOT: store
; CHECK: ret void
define void @past_the_writable_bytes(i1 %wanted, ptr noalias writable dereferenceable(4) %base) {
entry:
  %cell = getelementptr i8, ptr %base, i64 8
  %first = load i8, ptr %cell
  br label %body
body:
  br i1 %wanted, label %set, label %latch
set:
  store i8 1, ptr %cell
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %body, label %done
done:
  ret void
}

; Writing back one bit would clear the other seven.
; CHECK-LABEL: @narrow_cell(
; CHECK: set:
; CHECK-NEXT: store
; CHECK: done:
; CHECK-NOT: store
; CHECK: ret void
define void @narrow_cell(i1 %wanted) {
entry:
  %cell = alloca i8
  store i8 255, ptr %cell
  br label %body
body:
  br i1 %wanted, label %set, label %latch
set:
  store i1 true, ptr %cell
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %body, label %done
done:
  ret void
}

; Another object may lie where this one did.
; CHECK-LABEL: @ended_slot(
; CHECK: set:
; CHECK-NEXT: store
; CHECK: done:
; CHECK-NOT: store
; CHECK: ret void
define void @ended_slot(i1 %wanted) {
entry:
  %cell = alloca i8
  call void @llvm.lifetime.start.p0(ptr %cell)
  call void @llvm.lifetime.end.p0(ptr %cell)
  br label %body
body:
  br i1 %wanted, label %set, label %latch
set:
  store i8 1, ptr %cell
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %body, label %done
done:
  ret void
}

; The block has gone back to the allocator.
; CHECK-LABEL: @freed_block(
; CHECK: set:
; CHECK-NEXT: store
; CHECK: done:
; CHECK-NOT: store
; CHECK: ret void
define void @freed_block(i1 %wanted) {
entry:
  %cell = call dereferenceable(1) ptr @new(i64 1)
  call void @delete(ptr %cell)
  br label %body
body:
  br i1 %wanted, label %set, label %latch
set:
  store i8 1, ptr %cell
  br label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %body, label %done
done:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
