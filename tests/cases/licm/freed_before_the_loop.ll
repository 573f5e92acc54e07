; ARGS: -passes=licm
; `dereferenceable` justifies an early load only while nothing can have freed the object.
declare void @anything()
declare void @gentle() nofree nosync
declare dereferenceable(8) align 4 ptr @make()

; CHECK-LABEL: @untouched(
; CHECK: %v = load
; CHECK: loop:
define void @untouched(ptr align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) {
entry:
  call void @gentle()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @argument(
; CHECK: read:
; CHECK: %v = load
define void @argument(ptr align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) {
entry:
  call void @anything()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @on_one_path(
; CHECK: read:
; CHECK: %v = load
define void @on_one_path(ptr align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) {
entry:
  br i1 %c, label %side, label %join
  side: call void @anything()
  br label %join
  join:
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @another_thread(
; CHECK: read:
; CHECK: %v = load
define void @another_thread(ptr align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) {
entry:
  fence seq_cst
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @accessed_since(
; CHECK: %v = load
; CHECK: loop:
define void @accessed_since(ptr align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) {
entry:
  call void @anything()
  %field = getelementptr inbounds i8, ptr %p, i64 4
  store i32 0, ptr %field
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @borrowed(
; CHECK: %v = load
; CHECK: loop:
define void @borrowed(ptr noalias readonly align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) {
entry:
  call void @anything()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @frees_nothing(
; CHECK: %v = load
; CHECK: loop:
define void @frees_nothing(ptr align 4 dereferenceable(8) %p, i1 %c, i1 %more, ptr noalias %out) nofree nosync {
entry:
  call void @anything()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @fresh_result(
; CHECK: %v = load
; CHECK: loop:
define void @fresh_result(i8 %unused, i1 %c, i1 %more, ptr noalias %out) {
entry:
  call void @anything()
  %p = call ptr @make()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @old_result(
; CHECK: read:
; CHECK: %v = load
define void @old_result(i8 %unused, i1 %c, i1 %more, ptr noalias %out) {
entry:
  %p = call ptr @make()
  call void @anything()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}

; CHECK-LABEL: @old_load(
; CHECK: read:
; CHECK: %v = load
define void @old_load(ptr %slot, i1 %c, i1 %more, ptr noalias %out) {
entry:
  %p = load ptr, ptr %slot, !dereferenceable !{i64 8}, !align !{i64 4}
  call void @anything()
  br label %loop
loop:
  br i1 %c, label %read, label %latch
read:
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %out
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  call void @anything()
  ret void
}
