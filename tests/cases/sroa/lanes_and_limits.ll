; ARGS: -passes=sroa<modify-cfg>
target datalayout = "e-p:32:32-i64:64-n8:16:32"
declare void @see(ptr)

; A lane that is poison must not reach the bytes of another.
; CHECK-LABEL: @part_of_a_lane(
; CHECK: freeze <2 x i32>
; CHECK-NEXT: bitcast
define i16 @part_of_a_lane(<2 x i32> %lanes) {
  %slot = alloca <2 x i32>
  store <2 x i32> %lanes, ptr %slot
  %half = load i16, ptr %slot
  ret i16 %half
}

; CHECK-LABEL: @into_part_of_a_lane(
; CHECK: freeze <2 x i32>
; CHECK-NEXT: bitcast
define <2 x i32> @into_part_of_a_lane(<2 x i32> %lanes, i16 %half) {
  %slot = alloca <2 x i32>
  store <2 x i32> %lanes, ptr %slot
  store i16 %half, ptr %slot
  %all = load <2 x i32>, ptr %slot
  ret <2 x i32> %all
}

; The three steps add up to zero in 32 bits.
; CHECK-LABEL: @wrapping_offset(
; CHECK: store i32 7
define i32 @wrapping_offset() {
  %slot = alloca i32
  store i32 1, ptr %slot
  %far = getelementptr i8, ptr %slot, i32 2147483647
  %farther = getelementptr i8, ptr %far, i32 2147483647
  %back = getelementptr i8, ptr %farther, i32 2
  store i32 7, ptr %back
  %seen = load i32, ptr %slot
  ret i32 %seen
}

; No integer type is this wide.
; CHECK-LABEL: @huge_vector(
; CHECK: alloca
define i8 @huge_vector(ptr %from) {
  %slot = alloca <524288 x i32>
  %lanes = load <524288 x i32>, ptr %from
  store <524288 x i32> %lanes, ptr %slot
  %byte = load i8, ptr %slot
  ret i8 %byte
}

; A branch for the select would move the call out of the entry block.
; CHECK-LABEL: @escape_stays_in_the_entry(
; CHECK-NOT: br
; CHECK: @llvm.localescape
define void @escape_stays_in_the_entry(i1 %which, ptr %other) {
  %kept = alloca i32
  %slot = alloca i32
  %either = select i1 %which, ptr %slot, ptr %other
  store i32 1, ptr %either
  call void (...) @llvm.localescape(ptr %kept)
  ret void
}
declare void @llvm.localescape(...)
