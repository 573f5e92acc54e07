; ARGS: -passes=mem2reg
declare void @see(ptr)

define i32 @loop_and_pointer_chain(i32 %n) {
entry:
  %sum = alloca i32
  %where = alloca ptr
  store ptr %sum, ptr %where
  store i32 0, ptr %sum
  br label %head
head:
  %at = load ptr, ptr %where
  %old = load i32, ptr %at, !range !{i32 0, i32 9}, !noundef !{}
  %new = add i32 %old, 1
  store i32 %new, ptr %at
  %more = icmp ult i32 %new, %n
  br i1 %more, label %head, label %done
done:
  %result = load i32, ptr %sum
  ret i32 %result
}
; CHECK-LABEL: @loop_and_pointer_chain(
; CHECK-NOT: alloca
; CHECK: %sum.0 = phi i32 [ 0, %entry ], [ %new, %head ]
; CHECK-NEXT: %new = add i32 %sum.0, 1
; CHECK: ret i32 %new

define void @stays() {
  %volatile = alloca i32
  %atomic = alloca i32
  %escapes = alloca i32
  %mixed = alloca i32
  store volatile i32 0, ptr %volatile
  store atomic i32 0, ptr %atomic seq_cst, align 4
  call void @see(ptr %escapes)
  store i32 0, ptr %mixed
  %byte = load i8, ptr %mixed
  ret void
}
; CHECK-LABEL: @stays(
; CHECK-COUNT-4: alloca
