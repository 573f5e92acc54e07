; ARGS: -passes=loop-mssa(licm)
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @release() memory(inaccessiblemem: readwrite)
declare void @may_throw()
declare i32 @__CxxFrameHandler3(...)

; What the pointer leads to may have been freed by the time that the exit is reached.
; CHECK-LABEL: @past_a_free(
; CHECK: done:
; CHECK: load ptr, ptr %{{[a-z.0-9]+}}{{(, align 8)?$}}
define ptr @past_a_free(ptr %list, i64 %count) {
entry:
  br label %body
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %slot = getelementptr ptr, ptr %list, i64 %i
  %item = load ptr, ptr %slot, !dereferenceable !{i64 8}
  call void @release()
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %body, label %done
done:
  ret ptr %item
}

; Nothing can come before the pad that uses the value.
; CHECK-LABEL: @into_a_pad(
; CHECK: %triple = mul
; CHECK: clean:
define void @into_a_pad() personality ptr @__CxxFrameHandler3 {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %triple = mul i32 %i, 3
  invoke void @may_throw() to label %latch unwind label %clean
latch:
  %next = add i32 %i, 1
  br label %body
clean:
  %pad = cleanuppad within none [i32 %triple]
  cleanupret from %pad unwind to caller
}
