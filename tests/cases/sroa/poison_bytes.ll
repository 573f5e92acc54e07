; A copy keeps a poison byte apart from its neighbours, and a pointer's provenance.
; ARGS: -passes=sroa
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @only_copied(
; CHECK-NEXT: [[BYTES:%.*]] = load <4 x i8>, ptr %from
; CHECK-NEXT: store <4 x i8> [[BYTES]], ptr %to
define void @only_copied(ptr %from, ptr %to) {
  %slot = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 4, i1 false)
  ret void
}

; CHECK-LABEL: @copied_and_read(
; CHECK-NEXT: [[BYTES:%.*]] = load <4 x i8>, ptr %from
; CHECK-NEXT: [[FROZEN:%.*]] = freeze <4 x i8> [[BYTES]]
; CHECK-NEXT: [[WORD:%.*]] = bitcast <4 x i8> [[FROZEN]] to i32
; CHECK-NEXT: store i32 [[WORD]], ptr %to
define i32 @copied_and_read(ptr %from, ptr %to) {
  %slot = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 4, i1 false)
  %word = load i32, ptr %slot
  ret i32 %word
}

; The last of a chain of copies says what the bytes are, whichever slot comes first.
; CHECK-LABEL: @chain(
; CHECK-NEXT: [[POINTER:%.*]] = load ptr, ptr %from
; CHECK-NEXT: ret ptr [[POINTER]]
define ptr @chain(ptr %from) {
  %first = alloca i64
  %second = alloca i64
  %last = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %last, ptr %second, i64 8, i1 false)
  %pointer = load ptr, ptr %last
  ret ptr %pointer
}

; CHECK-LABEL: @pointer_copied(
; CHECK-NEXT: alloca ptr
define void @pointer_copied(ptr %from, ptr %to) {
  %slot = alloca ptr
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @lanes_copied_out(
; CHECK-NEXT: [[HALF:%.*]] = shufflevector <4 x i8> %lanes
; CHECK-NEXT: store <2 x i8> [[HALF]], ptr %to
define void @lanes_copied_out(<4 x i8> %lanes, ptr %to) {
  %slot = alloca <4 x i8>
  store <4 x i8> %lanes, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 2, i1 false)
  ret void
}

; CHECK-LABEL: @narrow_lanes_in_wide(
; CHECK: freeze <4 x i8> %narrow
define i8 @narrow_lanes_in_wide(<2 x i16> %wide, <4 x i8> %narrow) {
  %slot = alloca <2 x i16>
  store <2 x i16> %wide, ptr %slot
  store <4 x i8> %narrow, ptr %slot
  %byte = load i8, ptr %slot
  ret i8 %byte
}
