; The first load breaks its range and is poison, harmlessly. It may serve the second only without that range.
; ARGS: -passes=early-cse
; PRINTS: 19
@format = constant [4 x i8] c"%d\0A\00"
@cell = global i32 19
declare i32 @printf(ptr, ...)

define ptr @find(ptr %p) memory(read) {
  %found = load ptr, ptr %p
  ret ptr %found
}

; CHECK-LABEL: @dropped(
; CHECK-NEXT: %tight = load i32, ptr %p, align 4{{$}}
; CHECK-NOT: load
define i32 @dropped(ptr %p, i1 %narrow) {
  %tight = load i32, ptr %p, align 4, !range !{i32 2, i32 6}
  %twice = shl i32 %tight, 1
  %plain = load i32, ptr %p, align 4
  %out = select i1 %narrow, i32 %twice, i32 %plain
  ret i32 %out
}

; CHECK-LABEL: @attributes(
; CHECK-NEXT: %first = call align 4 ptr @find(ptr %p)
; CHECK-NEXT: ret ptr %first
define ptr @attributes(ptr %p) {
  %first = call nonnull align 8 ptr @find(ptr %p)
  %second = call align 4 ptr @find(ptr %p)
  ret ptr %second
}

define i32 @main() {
  %result = call i32 @dropped(ptr @cell, i1 false)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
