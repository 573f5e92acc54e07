; ARGS: -O2
; Metadata that is meaning stays on what is merged, and goes to what is made in its place.
declare void @see(...)
declare ptr @llvm.preserve.struct.access.index.p0.p0(ptr, i32 immarg, i32 immarg) nounwind willreturn memory(none)

; CHECK-LABEL: @equals_merge(
; CHECK-NEXT: %a = call {{.*}} !llvm.preserve.access.index
; CHECK-NEXT: @see(ptr %a, ptr %a)
define void @equals_merge(ptr %p) {
  %a = call ptr @llvm.preserve.struct.access.index.p0.p0(ptr elementtype({ i32, i32 }) %p, i32 1, i32 1), !llvm.preserve.access.index !0
  %b = call ptr @llvm.preserve.struct.access.index.p0.p0(ptr elementtype({ i32, i32 }) %p, i32 1, i32 1), !llvm.preserve.access.index !0
  call void (...) @see(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @unequal_tails(
; CHECK: store i32 1, ptr %p, align 4, !nosanitize
; CHECK: store i32 2, ptr %p, align 4{{$}}
define void @unequal_tails(ptr %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p, align 4, !nosanitize !0
  br label %join
b:
  store i32 2, ptr %p, align 4
  br label %join
join:
  ret void
}

; CHECK-LABEL: @promoted(
; CHECK: load i32, ptr %p, align 4, !nosanitize
; CHECK: done:
; CHECK: store i32 {{.*}} !nosanitize
define void @promoted(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %p, align 4, !nosanitize !0
  %new = mul i32 %old, 3
  store i32 %new, ptr %p, align 4, !nosanitize !0
  %more = icmp ult i32 %new, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @not_promoted(
; CHECK: loop:
; CHECK-NEXT: load i32, ptr %p, align 4{{$}}
; CHECK: store i32 %new, ptr %p, align 4, !nosanitize
; CHECK: done:
define void @not_promoted(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %p, align 4
  %new = mul i32 %old, 3
  store i32 %new, ptr %p, align 4, !nosanitize !0
  %more = icmp ult i32 %new, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @split(
; CHECK-NEXT: alloca i32, align 4, !coro.outside.frame
define i32 @split(i32 %x) {
  %pair = alloca { i32, i32 }, align 4, !coro.outside.frame !0
  %second = getelementptr inbounds i8, ptr %pair, i64 4
  store i32 %x, ptr %second, align 4
  store volatile i32 1, ptr %pair, align 4
  %y = load i32, ptr %second, align 4
  ret i32 %y
}

; The second store allows what the first did not.
; CHECK-LABEL: @captured_later(
; CHECK: store ptr %q, ptr %p, align 8{{$}}
define void @captured_later(ptr %p, ptr %q) {
  store ptr %q, ptr %p, align 8, !captures !{!"address"}
  store ptr %q, ptr %p, align 8
  ret void
}

!0 = !{}
