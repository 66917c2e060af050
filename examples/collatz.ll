; steps[i] is how many steps of n -> 3n + 1 or n / 2 lead from first + i to 1. Workgroups have 64 work-items.
;
; Each work-item goes round the loop a different number of times, and takes its own side of the branch in it.
define amdgpu_kernel void @collatz(ptr addrspace(1) noalias %steps, i64 %first) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group.start = shl nuw i32 %group, 6
  %i = add nuw i32 %group.start, %item
  %index = zext i32 %i to i64
  %start = add i64 %first, %index
  %is.large = icmp ugt i64 %start, 1
  br i1 %is.large, label %loop, label %done

loop:
  %n = phi i64 [ %start, %entry ], [ %n.next, %latch ]
  %count = phi i32 [ 0, %entry ], [ %count.next, %latch ]
  %is.odd = trunc i64 %n to i1
  br i1 %is.odd, label %odd, label %even

odd:
  %tripled = mul i64 %n, 3
  %raised = add i64 %tripled, 1
  br label %latch

even:
  %zeros = call i64 @llvm.cttz.i64(i64 %n, i1 true)
  %halved = lshr exact i64 %n, %zeros
  %halvings = trunc i64 %zeros to i32
  br label %latch

latch:
  %n.next = phi i64 [ %raised, %odd ], [ %halved, %even ]
  %taken = phi i32 [ 1, %odd ], [ %halvings, %even ]
  %count.next = add i32 %count, %taken
  %again = icmp ugt i64 %n.next, 1
  br i1 %again, label %loop, label %done

done:
  %total = phi i32 [ 0, %entry ], [ %count.next, %latch ]
  %address = getelementptr inbounds i32, ptr addrspace(1) %steps, i64 %index
  store i32 %total, ptr addrspace(1) %address
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="64,64" }
