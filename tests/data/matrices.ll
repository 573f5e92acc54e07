; What the programs of tests/support/affine_nests.rs share.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@cells = global [768 x i32] zeroinitializer
@entered = global i32 0
@entries = global i32 0
@checksum_format = private constant [10 x i8] c"%ld %08x\0A\00"
@count_format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)

define void @fill(i1 %with_floats) noinline optnone {
entry:
  br label %next
next:
  %i = phi i32 [ 0, %entry ], [ %i.next, %next ]
  %scrambled = mul i32 %i, 7919
  %number = urem i32 %scrambled, 997
  %real = uitofp i32 %number to float
  %bits = bitcast float %real to i32
  %value = select i1 %with_floats, i32 %bits, i32 %number
  %at = getelementptr i32, ptr @cells, i32 %i
  store i32 %value, ptr %at
  %i.next = add i32 %i, 1
  %more = icmp ne i32 %i.next, 768
  br i1 %more, label %next, label %done
done:
  ret void
}

define void @show(i64 %seed) noinline optnone {
entry:
  br label %next
next:
  %i = phi i32 [ 0, %entry ], [ %i.next, %next ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %next ]
  %at = getelementptr i32, ptr @cells, i32 %i
  %value = load i32, ptr %at
  %scaled = mul i32 %sum, 31
  %sum.next = add i32 %scaled, %value
  %i.next = add i32 %i, 1
  %more = icmp ne i32 %i.next, 768
  br i1 %more, label %next, label %done
done:
  call i32 (ptr, ...) @printf(ptr @checksum_format, i64 %seed, i32 %sum.next)
  ret void
}

define void @count() {
  %entered = load i32, ptr @entered
  %old = load i32, ptr @entries
  %new = add i32 %old, %entered
  store i32 %new, ptr @entries
  store i32 0, ptr @entered
  ret void
}

define void @show_count() {
  %entries = load i32, ptr @entries
  call i32 (ptr, ...) @printf(ptr @count_format, i32 %entries)
  ret void
}
