; Calls, globals and copies of the shapes that random programs do not have, for the passes that change nothing else.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@never_changed = internal global i32 7
@never_read = internal global i32 0

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.expect.i64(i64, i64)

define available_externally i32 @elsewhere(i32 %x) {
  ret i32 %x
}

define internal i32 @unused(i32 %x) {
  ret i32 %x
}

define internal i32 @scale(ptr noalias %out, ptr noalias %in, i32 %factor) {
entry:
  %value = load i32, ptr %in, align 4
  %is_small = icmp slt i32 %value, %factor
  br i1 %is_small, label %small, label %large
small:
  store i32 %factor, ptr %out, align 4
  %again = load i32, ptr %in, align 4
  ret i32 %again
large:
  %product = mul i32 %value, %factor
  store i32 %product, ptr %out, align 4
  ret i32 0
}

; The arguments change places in each round, so their scopes must not last from one to the next.
define i32 @scale_in_turns(ptr noalias %a, ptr noalias %b, i32 noundef %n) {
entry:
  %last = and i32 %n, 3
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %out = phi ptr [ %a, %entry ], [ %in, %loop ]
  %in = phi ptr [ %b, %entry ], [ %out, %loop ]
  %result = call i32 @scale(ptr %out, ptr %in, i32 3)
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %last
  br i1 %more, label %loop, label %done
done:
  %offset = load i32, ptr @never_changed, align 4
  store i32 %result, ptr @never_read, align 4
  %sum = add i32 %result, %offset
  ret i32 %sum
}

define i8 @greatest_divisor(i8 noundef %a, i8 noundef %b) {
entry:
  %wide = zext i8 %b to i64
  %expected = call i64 @llvm.expect.i64(i64 %wide, i64 0)
  %is_done = icmp eq i64 %expected, 0
  br i1 %is_done, label %done, label %again
again:
  %rest = urem i8 %a, %b
  %result = call i8 @greatest_divisor(i8 %b, i8 %rest)
  ret i8 %result
done:
  ret i8 %a
}

define void @through_temporaries(ptr %to, ptr %from, i64 %x) {
  %first = alloca [2 x i64], align 8
  %second = alloca [2 x i64], align 8
  store i64 %x, ptr %first, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %second, i64 16, i1 false)
  ret void
}

define i32 @cancel(i32 %a, i32 %b) {
  %one = add i32 %a, 1
  %difference = sub i32 %b, %a
  %sum = add i32 %one, %difference
  ret i32 %sum
}

define void @clear(ptr %cells, i64 noundef %size, i1 noundef %skip) {
entry:
  %last = and i64 %size, 15
  br label %guarded
guarded:
  %j = phi i64 [ 0, %entry ], [ %next_j, %body ]
  br i1 %skip, label %loop, label %body
body:
  %own = getelementptr inbounds i32, ptr %cells, i64 %j
  store i32 5, ptr %own, align 4
  %next_j = add nuw i64 %j, 1
  %more_j = icmp ult i64 %j, %last
  br i1 %more_j, label %guarded, label %done
loop:
  %i = phi i64 [ 0, %guarded ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %cells, i64 %i
  store i32 -1, ptr %at, align 4
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %i, %last
  br i1 %more, label %loop, label %done
done:
  ret void
}
