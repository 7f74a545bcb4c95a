(* Theorem 3's second half: the formula for the two roots, its branch rule, and its Taylor terms. *)

From Unspiral Require Import Tools Spectrum.
Local Open Scope R_scope.

(** * The branch rule *)

Lemma branch_root_iff delta root :
  branch_root delta root <->
  (root * root)%C = delta /\ (0 < Re root \/ Re root = 0 /\ 0 <= Im root).
Proof.
  destruct delta as [p q], root as [a b]. unfold branch_root. split.
  - intros [H | (Hq & Hp & E)]; [tauto|]. unfold_complex.
    pose proof (sqrt_pos (- p)). pose proof (sqrt_sqrt (- p) ltac:(lra)).
    injection E as -> ->. split; [split_pairs|right]; lra.
  - intros [E [H | [Ha Hb]]]; [now left|right]. unfold_complex. injection E as <- <-. subst a.
    replace (- (0 * 0 - b * b)) with (b * b) by ring. rewrite sqrt_square by assumption.
    repeat split; [ring|nra|split_pairs; ring].
Qed.

Lemma branch_root_exists delta : exists root, branch_root delta root.
Proof.
  destruct delta as [p q]. pose proof (sqrt_pos (p * p + q * q)) as Hmodulus.
  pose proof (sqrt_sqrt (p * p + q * q) ltac:(nra)) as Hsquare.
  set (modulus := sqrt _) in *. destruct (Rlt_le_dec 0 (modulus + p)) as [Hright|Hcut].
  - pose proof (sqrt_lt_R0 ((modulus + p) / 2) ltac:(lra)) as Ha.
    pose proof (sqrt_sqrt ((modulus + p) / 2) ltac:(lra)) as Haa. set (a := sqrt _) in Ha, Haa.
    exists (a, q / (2 * a)). left. split; [|exact Ha]. by_components; [|field; lra].
    replace (q / (2 * a) * (q / (2 * a))) with (q * q / (4 * (a * a))) by (field; lra).
    replace (q * q) with (modulus * modulus - p * p) by lra. rewrite Haa. field. lra.
  - eexists. right. cbn [Re Im fst snd]. assert (q * q <= 0) by nra. repeat split; nra.
Qed.

Theorem branch_rule_picks_exactly_one_root delta : exists! root, branch_root delta root.
Proof.
  destruct (branch_root_exists delta) as [root H]. exists root. split; [assumption|].
  intros other Hother. apply branch_root_iff in H as [E H], Hother as [E' H'].
  assert (Hfactors : ((root - other) * (root + other))%C = RtoC 0).
  { transitivity (root * root - other * other)%C; [|rewrite E, E']; ring. }
  apply Cmult_eq_0 in Hfactors as [Hsame|Hopposite]; [now apply Cminus_eq_0|].
  unfold_complex. injection Hopposite as Hre Him. apply injective_projections; lra.
Qed.

(** * The formula *)

Local Open Scope C_scope.

Theorem roots_where_the_formula_divides_by_zero (beta eta : R) lambda z :
  root_sum beta eta lambda = 0 -> momentum_quadratic beta eta lambda z = 0 <-> z * z = - beta.
Proof.
  intros HB. rewrite <- (Cminus_eq_0 (z * z)).
  replace (momentum_quadratic beta eta lambda z)
    with (z * z - - beta - root_sum beta eta lambda * z)
    by (unfold momentum_quadratic, root_sum; ring).
  rewrite HB. now replace (z * z - - beta - 0 * z) with (z * z - - beta) by ring.
Qed.

(* No value of the square root rescues the formula there. *)
Theorem formula_misses_the_roots_where_it_divides_by_zero (beta eta : R) lambda root :
  root_sum beta eta lambda = 0 -> beta <> 0%R ->
  momentum_quadratic beta eta lambda (mu_plus beta eta lambda root) <> 0 /\
  momentum_quadratic beta eta lambda (mu_minus beta eta lambda root) <> 0.
Proof.
  intros HB Hbeta%RtoC_nonzero. unfold mu_plus, mu_minus. rewrite HB, !Cmult_0_l.
  now replace (momentum_quadratic beta eta lambda 0) with (RtoC beta)
    by (unfold momentum_quadratic; ring).
Qed.

Section Formula.
  Variables (beta eta : R) (lambda root : C).
  Hypothesis sum_nonzero : root_sum beta eta lambda <> 0.
  Hypothesis on_branch : branch_root (discriminant beta eta lambda) root.
  Let larger := mu_plus beta eta lambda root.
  Let smaller := mu_minus beta eta lambda root.

  Lemma sum_of_roots : larger + smaller = root_sum beta eta lambda.
  Proof.
    unfold larger, smaller, mu_plus, mu_minus. rewrite complex_two.
    field. exact complex_two_nonzero.
  Qed.

  Lemma product_of_roots : larger * smaller = beta.
  Proof.
    pose proof complex_two_nonzero. apply branch_root_iff in on_branch as [Hsquare _].
    unfold larger, smaller, mu_plus, mu_minus, discriminant in *.
    set (B := root_sum _ _ _) in *. rewrite complex_two.
    transitivity (B * B * (1 - root * root) / (1 + 1) / (1 + 1)); [now field|].
    rewrite Hsquare, complex_four. now field.
  Qed.

  Theorem formula_gives_exactly_the_roots z :
    momentum_quadratic beta eta lambda z = 0 <-> z = larger \/ z = smaller.
  Proof.
    replace (momentum_quadratic beta eta lambda z) with ((z - larger) * (z - smaller)).
    - split; [|intros [-> | ->]; ring]. intros H%Cmult_eq_0. now rewrite !Cminus_eq_0 in H.
    - transitivity (z * z - (larger + smaller) * z + larger * smaller); [ring|].
      rewrite sum_of_roots, product_of_roots. unfold momentum_quadratic, root_sum. ring.
  Qed.

  Theorem mu_plus_is_dominant : Cmod smaller <= Cmod larger.
  Proof.
    apply branch_root_iff in on_branch as [_ Hright].
    unfold larger, smaller, mu_plus, mu_minus, Cdiv. rewrite !Cmod_mult.
    apply Rmult_le_compat_l, Rmult_le_compat_r; try apply Cmod_ge_0.
    apply sqrt_le_1_alt. unfold_complex. nra.
  Qed.
End Formula.

Theorem augmented_eigenvalues_have_the_closed_form n (eta beta : R) J (mu : C) :
  eta <> 0%R -> mu <> 0 ->
  (forall lambda, eigenvalue n J lambda -> root_sum beta eta lambda <> 0) ->
  eigenvalue (n + n) (augmented_jacobian n eta beta J) mu <->
  exists lambda root,
    eigenvalue n J lambda /\ branch_root (discriminant beta eta lambda) root /\
    (mu = mu_plus beta eta lambda root \/ mu = mu_minus beta eta lambda root).
Proof.
  intros Heta Hmu HB. rewrite augmented_eigenvalues_are_the_roots by assumption. split.
  - intros (lambda & Hlambda & Hroot).
    destruct (branch_root_exists (discriminant beta eta lambda)) as [root Hbranch].
    exists lambda, root. rewrite <- formula_gives_exactly_the_roots; auto.
  - intros (lambda & root & Hlambda & Hbranch & H). exists lambda.
    rewrite (formula_gives_exactly_the_roots beta eta lambda root); auto.
Qed.

(** * The Taylor terms *)

Section Taylor.
  Variables (beta eta : R) (lambda root : C).

  (* The root that gradient descent has without momentum. *)
  Let u := 1 - eta * lambda.
  Hypothesis u_nonzero : u <> 0.
  Hypothesis small_momentum : Rabs beta <= Cmod u / 2.
  Hypothesis on_branch : branch_root (discriminant beta eta lambda) root.
  Let larger := mu_plus beta eta lambda root.
  Let smaller := mu_minus beta eta lambda root.

  Lemma sum_is_large : Cmod u / 2 <= Cmod (root_sum beta eta lambda).
  Proof.
    pose proof (Cmod_triangle (root_sum beta eta lambda) (- beta)) as H.
    replace (root_sum beta eta lambda + - beta) with u in H by (unfold root_sum, u; ring).
    rewrite Cmod_opp, Cmod_R in H. lra.
  Qed.

  Lemma small_momentum_keeps_the_formula_defined : root_sum beta eta lambda <> 0.
  Proof. apply Cmod_gt_0. apply Cmod_gt_0 in u_nonzero. pose proof sum_is_large. lra. Qed.

  (* The dominant root is at least half the sum, and the product of the roots is beta. *)
  Lemma mu_minus_is_small : Cmod smaller <= 4 * Rabs beta / Cmod u.
  Proof.
    pose proof (product_of_roots _ _ _ _ small_momentum_keeps_the_formula_defined on_branch) as E.
    apply (f_equal Cmod) in E. rewrite Cmod_mult, Cmod_R in E.
    pose proof (mu_plus_is_dominant _ _ _ _ on_branch) as Hdominant.
    pose proof (Cmod_triangle larger smaller) as Hsum. unfold larger, smaller in *.
    rewrite sum_of_roots in Hsum. pose proof sum_is_large.
    pose proof (Cmod_ge_0 (mu_minus beta eta lambda root)).
    apply Rcomplements.Rle_div_r; [now apply Cmod_gt_0|]. nra.
  Qed.

  Theorem mu_minus_has_a_quadratic_remainder :
    Cmod (smaller - beta / u) <= 4 * (4 + Cmod u) / Cmod u ^ 3 * beta ^ 2.
  Proof.
    assert (Hu : 0 < Cmod u) by now apply Cmod_gt_0.
    assert (Hroot : momentum_quadratic beta eta lambda smaller = 0).
    { apply (formula_gives_exactly_the_roots _ _ _ root); auto.
      apply small_momentum_keeps_the_formula_defined. }
    replace (smaller - beta / u) with (smaller * (smaller + - beta) / u).
    2: { apply Cminus_eq_0. rewrite <- (Cmult_0_l (/ u)), <- Hroot.
         unfold momentum_quadratic, u in *. now field. }
    rewrite Cmod_div, Cmod_mult by assumption.
    pose proof (Cmod_triangle smaller (- beta)) as Hfactor. rewrite Cmod_opp, Cmod_R in Hfactor.
    pose proof mu_minus_is_small. apply Rcomplements.Rle_div_l; [assumption|].
    apply Rle_trans with (4 * Rabs beta / Cmod u * (4 * Rabs beta / Cmod u + Rabs beta))%R.
    - apply Rmult_le_compat; try apply Cmod_ge_0; lra.
    - rewrite <- (pow2_abs beta). right. field. lra.
  Qed.

  Theorem mu_plus_has_a_quadratic_remainder :
    Cmod (larger - (u - beta * (eta * lambda / u))) <= 4 * (4 + Cmod u) / Cmod u ^ 3 * beta ^ 2.
  Proof.
    replace (larger - _) with (- (smaller - beta / u)).
    - rewrite Cmod_opp. apply mu_minus_has_a_quadratic_remainder.
    - replace larger with (root_sum beta eta lambda - smaller)
        by (rewrite <- (sum_of_roots _ _ _ root); unfold larger, smaller; ring).
      unfold root_sum, u in *. now field.
  Qed.
End Taylor.
