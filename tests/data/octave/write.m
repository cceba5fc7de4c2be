% Writes the files of this folder. Run it here with: octave write.m
points = [0.125 0.25; 0.5 0.75; 0.7 1/3; 0.9 0.1];
class = {'big dog', 'été', 'big dog', 'cat'};
epsilon = 0.1;
note = 'run 3';
W = speye(4);
settings.seed = 1;
save -v7 labels-workspace.mat W class epsilon note points settings

data = struct('points', points, 'class', {class'});
save -v7 labels-struct.mat data

x = points(:, 1)';
y = points(:, 2);
save -v6 labels-vectors.mat class x y

nodes = struct('x', num2cell(x), 'y', num2cell(y'), 'class', class);
save -v7 labels-struct-array.mat nodes

u = [1 2 3; 4 5 6; 7 8 9; 10 11 pi];
classes = {'été', 'big dog', 'cat'};
save -v7 solution.mat classes points u
